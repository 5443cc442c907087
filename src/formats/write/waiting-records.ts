import { randomUUID } from "node:crypto";
import { readSync } from "node:fs";
import { type FileHandle, open, unlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { decodeBlock, encodeBlock } from "../../codec/block.ts";
import { BATCH_RECORDS, type Batch, type Batches, inBatches } from "../../core/batches.ts";
import type { ClassRegistry } from "../../core/class-registry.ts";
import { estimateBytes } from "../../core/size-estimate.ts";
import { MB } from "../../core/units.ts";
import { briefly, onDisk } from "../../storage/disk-errors.ts";

/** Records that are spilled soon die young, and never grow the heap. Many folders need more, or their blocks are tiny. */
const HELD_BYTES = { least: 2 * MB, perFolder: 32 * 1024, most: 32 * MB };

interface Queue {
  readonly spilled: { readonly start: number; readonly bytes: number }[];
  held: Batch;
}

/** Records whose folder has no open file yet. Past a budget they wait in one local file, and keep their order. */
export class WaitingRecords {
  readonly #queues = new Map<string, Queue>();
  readonly #classes: ClassRegistry;
  readonly #path = path.join(tmpdir(), `hibana-save-${randomUUID()}`);
  #file: FileHandle | undefined;
  #fileBytes = 0;
  #heldBytes = 0;

  constructor(classes: ClassRegistry) {
    this.#classes = classes;
  }

  add(folder: string, record: unknown): void {
    const queue = this.#queues.get(folder);
    if (queue === undefined) this.#queues.set(folder, { spilled: [], held: [record] });
    else queue.held.push(record);
  }

  /** Weighs the records that were just added, all at once, and spills if they pass the budget. */
  async account(records: Batch): Promise<void> {
    this.#heldBytes += estimateBytes(records);
    const { least, perFolder, most } = HELD_BYTES;
    const budget = Math.min(most, Math.max(least, perFolder * this.#queues.size));
    if (this.#heldBytes >= budget) await onDisk("write", this.#path, () => this.#spill());
  }

  async *take(folder: string): Batches {
    const { spilled = [], held = [] } = this.#queues.get(folder) ?? {};
    this.#queues.delete(folder);
    for (const { start, bytes } of spilled) {
      const block = Buffer.allocUnsafe(bytes);
      const { fd } = this.#file as FileHandle;
      await briefly("read", this.#path, () => readSync(fd, block, 0, bytes, start));
      yield decodeBlock(block, this.#classes);
    }
    yield* inBatches(held);
  }

  async close(): Promise<void> {
    await this.#file?.close();
  }

  async #spill(): Promise<void> {
    if (this.#file === undefined) {
      this.#file = await open(this.#path, "ax+", 0o600);
      // With no name, the file goes when the process does, however it ends.
      await unlink(this.#path);
    }
    const blocks: Uint8Array[] = [];
    for (const queue of this.#queues.values()) {
      for (let first = 0; first < queue.held.length; first += BATCH_RECORDS) {
        const block = encodeBlock(queue.held.slice(first, first + BATCH_RECORDS), this.#classes, { compress: false });
        queue.spilled.push({ start: this.#fileBytes, bytes: block.length });
        this.#fileBytes += block.length;
        blocks.push(block);
      }
      queue.held = [];
    }
    this.#heldBytes = 0;
    await this.#file.appendFile(Buffer.concat(blocks));
  }
}
