import { isDeepStrictEqual } from "node:util";
import type { Batch } from "../../core/batches.ts";
import type { ClassRegistry } from "../../core/class-registry.ts";
import { HibanaError } from "../../core/errors.ts";
import type { Draft, DraftColumns, DraftReport, Inference, SaveSpec, WrittenFile } from "../../plan/save.ts";
import type { ObjectStore, ObjectWriter } from "../../storage/object-store.ts";
import { isS3Url, joinUrl } from "../../storage/urls.ts";
import type { CarriedRows } from "../carried-rows.ts";
import type { DraftFormat } from "../file-format.ts";
import { writerOf } from "../formats.ts";
import { type Encoded, type FileEncoder, NO_BYTES, piecesOf } from "./file-encoder.ts";
import { fitFields } from "./folder-fit.ts";
import { inferFields } from "./inferred-schema.ts";
import { hasCollections } from "./leaf-types.ts";
import type { PartId } from "./part-files.ts";
import { partName } from "./part-names.ts";
import { plainBlocks } from "./plain-blocks.ts";
import { Sketcher } from "./schema-sketch.ts";

/** What a task would encode its next records with. */
interface Guess {
  readonly columns: DraftColumns;
  readonly hasCollections: boolean;
  readonly newEncoder: () => FileEncoder;
}

/** Sketches one attempt's records, and gives the encoders and writers of its drafts. */
export class Drafts {
  /** There is none while the records so far have no schema, or a file would not give them back exactly. */
  guess: Guess | undefined;
  /** Why the records so far have no schema. The driver decides, since other tasks' records may complete it. */
  refusal: HibanaError | undefined;
  readonly format: DraftFormat;
  readonly #spec: SaveSpec;
  readonly #inference: Inference;
  readonly #part: PartId;
  readonly #store: ObjectStore;
  readonly #classes: ClassRegistry;
  readonly #sketcher: Sketcher;
  readonly #encoders = new Map<string, DraftEncoder>();
  readonly #copyUrls = new Map<string, string>();
  #guessedRevision = 0;

  constructor(
    spec: SaveSpec,
    inference: Inference,
    part: PartId,
    { store, classes }: { readonly store: ObjectStore; readonly classes: ClassRegistry },
  ) {
    this.format = writerOf(spec).drafts as DraftFormat;
    this.#spec = spec;
    this.#inference = inference;
    this.#part = part;
    this.#store = store;
    this.#classes = classes;
    this.#sketcher = new Sketcher(inference.known);
  }

  /** Every record must come here before an encoder's `encode` gets it. */
  async observe(records: Batch): Promise<void> {
    this.#sketcher.addRecords(records);
    if (this.#sketcher.revision === this.#guessedRevision) return;
    this.#guessedRevision = this.#sketcher.revision;
    const columns = this.#columnsSoFar();
    if (isDeepStrictEqual(columns, this.guess?.columns)) return;
    const spec = { ...this.#spec, fields: columns?.fields };
    this.guess = columns && {
      columns,
      hasCollections: hasCollections(columns.fields ?? []),
      newEncoder: await writerOf(spec).loadEncoder(spec, this.#classes),
    };
  }

  newEncoder(folder: string): FileEncoder {
    const encoder = new DraftEncoder(this, folder);
    this.#encoders.set(folder + partName(this.#spec, this.#part.partition, this.#part.piece), encoder);
    return encoder;
  }

  openWriter(url: string): ObjectWriter {
    const writer = this.#store.openWriter(url);
    if (this.#spec.isRelayed || !isS3Url(url)) return writer;
    const copyUrl = joinUrl(this.#inference.copyFolder, `${this.#part.attemptId}-${this.#copyUrls.size}`);
    this.#copyUrls.set(url, copyUrl);
    return withCopy(writer, this.#store.openWriter(copyUrl));
  }

  report(files: readonly WrittenFile[]): DraftReport {
    const { partition, piece } = this.#part;
    const byColumns = new Map<DraftColumns | undefined, Draft[]>();
    for (const file of files) {
      const { columns, folder, fileRecords, fileBytes, hasBlocks } = this.#encoders.get(file.path) as DraftEncoder;
      const drafts = byColumns.get(columns) ?? [];
      drafts.push({ folder, path: file.path, ...this.#placeOf(file), fileRecords, fileBytes, hasBlocks });
      byColumns.set(columns, drafts);
    }
    const groups = Array.from(byColumns, ([columns, drafts]) => ({ partition, piece, columns, drafts }));
    return { sketch: this.#sketcher.sketch(), groups };
  }

  /** On disk, a staged file's token is its temporary path. */
  #placeOf(file: WrittenFile): Pick<Draft, "url" | "isCopy"> {
    if ("relayUrl" in file) return { url: file.relayUrl, isCopy: false };
    const copyUrl = this.#copyUrls.get(file.staged.url);
    return { url: copyUrl ?? file.staged.token, isCopy: copyUrl !== undefined };
  }

  #columnsSoFar(): DraftColumns | undefined {
    const sketch = this.#sketcher.sketch();
    this.refusal = undefined;
    try {
      const fields = fitFields(inferFields([sketch], this.#spec, this.#inference), this.#spec.fit);
      return this.#sketcher.hasRespelledValue ? undefined : this.format.columnsOf(fields, sketch);
    } catch (error) {
      if (!(error instanceof HibanaError)) throw error;
      this.refusal = error;
      return undefined;
    }
  }
}

/** Encodes a file with the guess that stood when it began. Once the guess changes, it ends the file and adds blocks. */
class DraftEncoder implements FileEncoder {
  readonly folder: string;
  columns: DraftColumns | undefined;
  fileRecords = 0;
  fileBytes = 0;
  hasBlocks = false;
  readonly #drafts: Drafts;
  /** Absent once the file has ended. */
  #encoder: FileEncoder | undefined;

  constructor(drafts: Drafts, folder: string) {
    this.#drafts = drafts;
    this.folder = folder;
  }

  start(): Uint8Array {
    this.columns = this.#drafts.guess?.columns;
    this.#encoder = this.#drafts.guess?.newEncoder();
    return this.#counted(this.#encoder?.start() ?? NO_BYTES);
  }

  encode(records: Batch): Encoded {
    const { guess, format, refusal } = this.#drafts;
    if (this.#encoder && guess?.columns === this.columns && (format.givesBack?.(records) ?? true)) {
      this.fileRecords += records.length;
      return this.#counted(this.#encoder.encode(records));
    }
    this.hasBlocks = true;
    try {
      return [...piecesOf(this.end()), plainBlocks(records)];
    } catch (error) {
      // No format takes a value that blocks do not, and the refusal says so in the save's own terms.
      throw refusal ?? error;
    }
  }

  /** These rows need no sketch: they have the types of the save's only input schema, and so do the columns. */
  copy(carried: CarriedRows): Encoded | undefined {
    const bytes = this.#drafts.guess?.columns === this.columns ? this.#encoder?.copy?.(carried) : undefined;
    if (bytes === undefined) return undefined;
    this.fileRecords += carried.rows.length;
    return this.#counted(bytes);
  }

  end(): Encoded {
    const encoder = this.#encoder;
    this.#encoder = undefined;
    return this.#counted(encoder?.end() ?? NO_BYTES);
  }

  #counted<Bytes extends Encoded>(bytes: Bytes): Bytes {
    for (const piece of piecesOf(bytes)) this.fileBytes += piece.length;
    return bytes;
  }
}

/** Gives a writer that also writes `copy`, which is finished however the original is. */
function withCopy(writer: ObjectWriter, copy: ObjectWriter): ObjectWriter {
  return {
    write: async (chunk) => void (await Promise.all([writer.write(chunk), copy.write(chunk)])),
    finish: () => copy.finish().then(() => writer.finish()),
    stage: () => copy.finish().then(() => writer.stage()),
    abort: async () => void (await Promise.all([writer.abort(), copy.abort()])),
  };
}
