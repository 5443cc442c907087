import { getHeapStatistics } from "node:v8";
import { decodeBlocks, encodeBlocks } from "../../codec/block-stream.ts";
import { BATCH_RECORDS, type Batch, type Batches } from "../../core/batches.ts";
import type { ClassRegistry } from "../../core/class-registry.ts";
import type { HeldOutput, SaveSpec, WrittenFile } from "../../plan/save.ts";
import type { ObjectStore, ObjectWriter } from "../../storage/object-store.ts";
import { joinUrl } from "../../storage/urls.ts";
import { carriedRowsOf, wholeRecords } from "../carried-rows.ts";
import { type Encoded, type FileEncoder, piecesOf } from "./file-encoder.ts";
import { GzipWriter } from "./gzip-writer.ts";
import { HeldOutputs } from "./held-outputs.ts";
import { isGzipped, partName } from "./part-names.ts";

const SAMPLED_RECORDS = 32;
const MOST_BATCHES_AHEAD = 48;
/** No batch waits once this share of the heap's limit is in use. */
const MOST_MEMORY_SHARE = 1 / 4;

export interface PartId {
  readonly partition: number;
  /** Above 0 for the continuation of a long task. */
  readonly piece: number;
  readonly attemptId: string;
}

/** What an attempt has for one folder. It is held in memory while it is small, and has a file from then on. */
interface Output {
  readonly encoder: FileEncoder;
  /** Encoded lines if the encoder can adopt them, and otherwise blocks of records. */
  readonly held: Uint8Array[];
  heldBytes: number;
  file?: OpenFile;
}

interface OpenFile {
  readonly path: string;
  readonly url: string;
  readonly writer: ObjectWriter;
}

/** The files of one attempt, at most one in each folder. A folder is `""` or `name=value/`, once for each field. */
export class PartFiles {
  readonly written: WrittenFile[] = [];
  readonly #outputs = new Map<string, Output>();
  readonly #spec: SaveSpec;
  readonly #part: PartId;
  readonly #store: ObjectStore;
  readonly #classes: ClassRegistry;
  readonly #newEncoder: (folder: string) => FileEncoder;
  readonly #openWriter: (url: string) => ObjectWriter;
  readonly #small: HeldOutputs | undefined;
  #isLarge = false;

  constructor(
    spec: SaveSpec,
    part: PartId,
    { store, classes }: { readonly store: ObjectStore; readonly classes: ClassRegistry },
    newEncoder: (folder: string) => FileEncoder,
    openWriter: (url: string) => ObjectWriter = (url) => store.openWriter(url),
  ) {
    this.#spec = spec;
    this.#part = part;
    this.#store = store;
    this.#classes = classes;
    this.#newEncoder = newEncoder;
    this.#openWriter = openWriter;
    this.#small = spec.gathering && new HeldOutputs(store, joinUrl(spec.gathering.scratchFolder, part.attemptId));
  }

  /**
   * Gives the same batches, for the folder `""`. Records that are held as blocks must later be encoded again, so it
   * looks ahead, and holds none if they will outgrow that anyway.
   */
  async *lookingAhead(input: Batches): Batches {
    const smallBytes = this.#spec.gathering?.smallBytes ?? 0;
    let isLooking = smallBytes > 0 && !this.#outputOf("").encoder.adopt;
    const waiting: Batch[] = [];
    let bytes = 0;
    for await (const batch of input) {
      waiting.push(batch);
      if (isLooking && batch.length > 0) {
        const sample = wholeRecords(batch.slice(0, SAMPLED_RECORDS));
        bytes += ((this.#blocksOf(sample)?.length ?? 0) * batch.length) / sample.length;
        this.#isLarge = bytes >= smallBytes;
      }
      isLooking &&= !this.#isLarge && waiting.length < MOST_BATCHES_AHEAD && hasRoomToWait();
      if (!isLooking) yield* waiting.splice(0);
    }
    yield* waiting;
  }

  async write(folder: string, records: Batch): Promise<void> {
    if (records.length === 0) return;
    const output = this.#outputOf(folder);
    const isHeld = output.file === undefined && this.#hold(output, records);
    if (isHeld && output.heldBytes < (this.#spec.gathering?.smallBytes ?? 0)) return;
    const { writer } = output.file ?? (await this.#open(folder, output));
    if (!isHeld) await writeAll(writer, output.encoder.encode(records));
  }

  /** Writes the rows that these records carry to the open file of the folder `""`. Gives false if it cannot. */
  async copy(records: Batch): Promise<boolean> {
    const { file, encoder } = this.#outputs.get("") ?? {};
    const carried = file && carriedRowsOf(records);
    const bytes = carried && encoder?.copy?.(carried);
    if (file && bytes) await writeAll(file.writer, bytes);
    return bytes !== undefined;
  }

  /** Adds the whole of what another attempt held back. */
  async writeHeld(folder: string, content: Uint8Array): Promise<void> {
    const output = this.#outputOf(folder);
    const { writer } = output.file ?? (await this.#open(folder, output));
    // A task that does not know the columns holds records, whatever the format.
    if (output.encoder.adopt && !this.#spec.inference) await writer.write(output.encoder.adopt(content));
    else await this.#writeBlocks(output.encoder, writer, content);
  }

  async close(folder: string): Promise<void> {
    const output = this.#outputOf(folder);
    if (this.#small && output.file === undefined) {
      const { partition, piece } = this.#part;
      await this.#small.add({ folder, partition, piece }, Buffer.concat(output.held));
    } else {
      const { path, url, writer } = output.file ?? (await this.#open(folder, output));
      await writeAll(writer, output.encoder.end());
      if (this.#spec.isRelayed) await writer.finish();
      this.written.push(this.#spec.isRelayed ? { path, relayUrl: url } : { path, staged: await writer.stage() });
    }
    this.#outputs.delete(folder);
  }

  /** Gives the outputs that were held back, once every folder is closed. */
  async finish(): Promise<HeldOutput[]> {
    await this.#small?.finish();
    return this.#small?.list ?? [];
  }

  /** Never throws: the error that led here matters more, and the driver sweeps up what is left. */
  async abort(): Promise<void> {
    const writers = Array.from(this.#outputs.values(), ({ file }) => file?.writer);
    await Promise.allSettled([...writers, this.#small].map((writer) => writer?.abort()));
    try {
      for (const file of this.written) {
        await ("staged" in file ? this.#store.discard(file.staged) : this.#store.delete([file.relayUrl]));
      }
    } catch {}
  }

  #outputOf(folder: string): Output {
    const output = this.#outputs.get(folder) ?? { encoder: this.#newEncoder(folder), held: [], heldBytes: 0 };
    this.#outputs.set(folder, output);
    return output;
  }

  /** Gives false if the records must go to a file at once. */
  #hold(output: Output, records: Batch): boolean {
    if (!this.#spec.gathering?.smallBytes || this.#isLarge) return false;
    const chunk = output.encoder.adopt ? output.encoder.encode(records) : this.#blocksOf(records);
    if (chunk === undefined) return false;
    for (const piece of piecesOf(chunk)) {
      output.held.push(piece);
      output.heldBytes += piece.length;
    }
    return true;
  }

  /** A format may take records that blocks do not, such as instances of a class that workers do not share. */
  #blocksOf(records: Batch): Uint8Array | undefined {
    try {
      return encodeBlocks(records, this.#classes, { compress: false });
    } catch {
      return undefined;
    }
  }

  async #writeBlocks(encoder: FileEncoder, writer: ObjectWriter, blocks: Uint8Array): Promise<void> {
    const records = decodeBlocks(blocks, this.#classes);
    for (let first = 0; first < records.length; first += BATCH_RECORDS) {
      await writeAll(writer, encoder.encode(records.slice(first, first + BATCH_RECORDS)));
    }
  }

  async #open(folder: string, output: Output): Promise<OpenFile> {
    const { partition, piece, attemptId } = this.#part;
    const path = folder + partName(this.#spec, partition, piece);
    const url = this.#spec.isRelayed ? joinUrl(this.#spec.folder, attemptId, path) : joinUrl(this.#spec.folder, path);
    const target = this.#openWriter(url);
    const writer = isGzipped(this.#spec) ? new GzipWriter(target) : target;
    const { encoder, held } = output;
    output.file = { path, url, writer };
    await writer.write(encoder.start());
    for (const chunk of held.splice(0)) {
      await (encoder.adopt ? writer.write(chunk) : this.#writeBlocks(encoder, writer, chunk));
    }
    return output.file;
  }
}

/** Small records may keep far more alive: the text that they are slices of, or all the rows that a filter dropped. */
function hasRoomToWait(): boolean {
  const { used_heap_size: heap, external_memory: buffers, heap_size_limit: limit } = getHeapStatistics();
  return heap + buffers < limit * MOST_MEMORY_SHARE;
}

async function writeAll(writer: ObjectWriter, encoded: Encoded): Promise<void> {
  for (const piece of piecesOf(encoded)) await writer.write(piece);
}
