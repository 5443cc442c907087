import { messageOf } from "../core/errors.ts";
import { remembered } from "../core/remembered.ts";
import { partStem } from "../formats/write/part-names.ts";
import type { BadRecord, SaveBadRecords } from "../plan/file-options.ts";
import { narrowLineageOf } from "../plan/physical-node.ts";
import type { Stage } from "../plan/stage.ts";
import type { SourceRead } from "../plan/task-outcome.ts";
import type { ObjectStore, ObjectWriter } from "../storage/object-store.ts";
import { joinUrl } from "../storage/urls.ts";
import { committerFor } from "./commit/transaction.ts";
import type { Scratch } from "./scratch.ts";

const APPEND = { format: "json", append: true, overwrite: false, partitionBy: [], delimiter: "," } as const;

/** The offsets of some bad records, by the path of their file. */
type Offsets = Map<string, Set<number>>;

/** Appends the records that sources set aside with `onBadRecord: { saveTo }`, each once, however often it is read. */
export class BadRecords {
  readonly #store: ObjectStore;
  readonly #scratch: Scratch;
  /** Each source has its own option object, which therefore stands for it. */
  readonly #saved = new WeakMap<SaveBadRecords, Offsets>();
  /** The scratch objects in which tasks have logged records that may not be saved yet. */
  readonly #logs = new Map<SaveBadRecords, string[]>();
  /** The sources whose logs could not be saved. Jobs that do not read them again must not fail for that. */
  readonly #failed = new WeakSet<SaveBadRecords>();
  #saving: Promise<unknown> = Promise.resolve();

  constructor(store: ObjectStore, scratch: Scratch) {
    this.#store = store;
    this.#scratch = scratch;
  }

  /** Takes the reads of a task that has been committed. */
  note(stage: Stage, reads: readonly SourceRead[]): void {
    for (const { badRecordLog } of reads) {
      if (!badRecordLog) continue;
      const operation = narrowLineageOf(stage.node).find(({ id }) => id === badRecordLog.node)?.operation;
      const option = operation && "scan" in operation ? operation.scan.options.onBadRecord : undefined;
      if (typeof option !== "object") throw new Error("A task logged bad records for a source that saves none");
      this.#failed.delete(option);
      this.#logs.set(option, this.#logs.get(option) ?? []);
      this.#logs.get(option)?.push(badRecordLog.url);
    }
  }

  /** Saves all that has been noted. What a failure leaves unsaved is tried again by the next call. */
  save(): Promise<void> {
    const saving = this.#saving.then(async () => {
      for (const [source, logs] of [...this.#logs]) {
        const taken = [...logs];
        try {
          await this.#append(source, taken);
        } catch (error) {
          if (!this.#failed.has(source)) {
            this.#failed.add(source);
            throw error;
          }
          process.emitWarning(`Bad records are still unsaved. ${messageOf(error)}`, "HibanaWarning");
          continue;
        }
        logs.splice(0, taken.length);
        if (logs.length === 0) this.#logs.delete(source);
        this.#scratch.deleteSoon(taken);
      }
    });
    this.#saving = saving.catch(() => {});
    return saving;
  }

  async #append(source: SaveBadRecords, logs: readonly string[]): Promise<void> {
    const store = this.#store;
    const saved = remembered(this.#saved, source, (): Offsets => new Map());
    const added: Offsets = new Map();
    const committer = committerFor({ store, dir: source.saveTo, mode: APPEND });
    let file: { readonly path: string; readonly writer: ObjectWriter } | undefined;
    try {
      for await (const line of this.#linesOf(logs)) {
        const { path, offset }: BadRecord = JSON.parse(line);
        if (saved.get(path)?.has(offset) || added.get(path)?.has(offset)) continue;
        addOffset(added, path, offset);
        if (!file) {
          const target = await committer.begin();
          const name = `${partStem(target, 0, 0)}.jsonl`;
          file = { path: name, writer: store.openWriter(joinUrl(target.folder, name)) };
        }
        await file.writer.write(Buffer.from(`${line}\n`));
      }
      if (file) await committer.commit([{ path: file.path, staged: await file.writer.stage() }]);
    } catch (error) {
      await file?.writer.abort().catch(() => {});
      await committer.abort();
      throw error;
    }
    for (const [path, offsets] of added) for (const offset of offsets) addOffset(saved, path, offset);
  }

  async *#linesOf(logs: readonly string[]): AsyncGenerator<string> {
    for (const url of logs) {
      const decoder = new TextDecoder();
      let unfinished = "";
      for await (const chunk of this.#store.stream(url)) {
        const lines = decoder.decode(chunk, { stream: true }).split("\n");
        lines[0] = unfinished + lines[0];
        unfinished = lines.pop() as string;
        yield* lines;
      }
    }
  }
}

function addOffset(offsets: Offsets, path: string, offset: number): void {
  offsets.set(path, (offsets.get(path) ?? new Set<number>()).add(offset));
}
