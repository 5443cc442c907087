import type { Batch } from "../../core/batches.ts";
import type { SaveSpec, WrittenFile } from "../../plan/save.ts";
import type { ObjectStore, ObjectWriter } from "../../storage/object-store.ts";
import { joinUrl } from "../../storage/urls.ts";
import type { FileEncoder } from "./file-encoder.ts";
import { GzipWriter } from "./gzip-writer.ts";
import { isGzipped, partName } from "./part-names.ts";

export interface PartId {
  readonly partition: number;
  /** Above 0 for the continuation of a long task. */
  readonly piece: number;
  readonly attemptId: string;
}

interface OpenFile {
  readonly path: string;
  readonly url: string;
  readonly encoder: FileEncoder;
  readonly writer: ObjectWriter;
}

/** The files of one attempt, at most one in each folder. A folder is `""` or `name=value/`, once for each field. */
export class PartFiles {
  readonly written: WrittenFile[] = [];
  readonly #open = new Map<string, OpenFile>();
  readonly #spec: SaveSpec;
  readonly #part: PartId;
  readonly #store: ObjectStore;
  readonly #newEncoder: () => FileEncoder;

  constructor(spec: SaveSpec, part: PartId, store: ObjectStore, newEncoder: () => FileEncoder) {
    this.#spec = spec;
    this.#part = part;
    this.#store = store;
    this.#newEncoder = newEncoder;
  }

  async write(folder: string, records: Batch): Promise<void> {
    const { encoder, writer } = this.#open.get(folder) ?? (await this.#start(folder));
    if (records.length > 0) await writer.write(encoder.encode(records));
  }

  async close(folder: string): Promise<void> {
    const { path, url, encoder, writer } = this.#open.get(folder) ?? (await this.#start(folder));
    await writer.write(encoder.end());
    if (this.#spec.isRelayed) {
      await writer.finish();
      this.written.push({ path, relayUrl: url });
    } else {
      this.written.push({ path, staged: await writer.stage() });
    }
    this.#open.delete(folder);
  }

  /** Never throws: the error that led here matters more, and the driver sweeps up what is left. */
  async abort(): Promise<void> {
    await Promise.allSettled(Array.from(this.#open.values(), ({ writer }) => writer.abort()));
    try {
      for (const file of this.written) {
        await ("staged" in file ? this.#store.discard(file.staged) : this.#store.delete([file.relayUrl]));
      }
    } catch {}
  }

  async #start(folder: string): Promise<OpenFile> {
    const { partition, piece, attemptId } = this.#part;
    const path = folder + partName(this.#spec, partition, piece);
    const url = this.#spec.isRelayed ? joinUrl(this.#spec.folder, attemptId, path) : joinUrl(this.#spec.folder, path);
    const encoder = this.#newEncoder();
    const target = this.#store.openWriter(url);
    const file = { path, url, encoder, writer: isGzipped(this.#spec) ? new GzipWriter(target) : target };
    this.#open.set(folder, file);
    await file.writer.write(encoder.start());
    return file;
  }
}
