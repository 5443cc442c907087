import { randomBytes } from "node:crypto";
import { HibanaError, hasCode } from "../core/errors.ts";
import type { CommittedSaves } from "../driver/commit/transaction.ts";
import { baseName } from "../storage/urls.ts";
import type { FileVersion } from "./processed-files.ts";
import type { StateDescription } from "./state/stream-state.ts";
import type { StateSummary } from "./state-store.ts";
import { documentName, type StreamFolder } from "./stream-folder.ts";

/** A running stream may replace the latest entry while it is being looked for. */
const READ_ATTEMPTS = 8;

/** A batch that has begun. Until it commits, every run takes it up as it stands here. */
export interface OpenBatch {
  readonly files: readonly FileVersion[];
  readonly endsPass: boolean;
  readonly flushes: boolean;
}

/** The whole of a stream at one moment. Each log entry holds one. */
export interface Position {
  readonly input: readonly string[];
  /** These count over the stream's life, so `batches` is also the next batch's id. */
  readonly batches: number;
  readonly files: number;
  readonly lateRecords: number;
  /** What the pass still had to process after the last commit. */
  readonly backlog: { readonly files: number; readonly bytes: number };
  /** In milliseconds since 1970. It is only shown, and decides nothing. */
  readonly committedAt?: number;
  /** The documents that make up the set of processed files, oldest first. */
  readonly processed: readonly string[];
  readonly state?: StateDescription;
  readonly states: readonly StateSummary[];
  /** The saves of the batch that this entry commits. They may not all be published yet. */
  readonly saves?: CommittedSaves;
  readonly open?: OpenBatch;
}

/** The run's id makes each entry's bytes its own, so a store that repeats a put can tell whose entry it finds. */
type Entry = Position & { readonly run: string };

const START: Position = {
  input: [],
  batches: 0,
  files: 0,
  lateRecords: 0,
  backlog: { files: 0, bytes: 0 },
  processed: [],
  states: [],
};

/**
 * A stream's log, as one run sees it. The entry with the highest number is the truth. A run adds an entry by a
 * conditional put of the next number, so once another run has added one, this run can never add another.
 *
 * Older entries are deleted, which frees their numbers. A paused run may therefore succeed with a put that is long out
 * of date. That entry is never the highest, so nobody obeys it, and the run finds out from the listing after its put.
 */
export class CommitLog {
  readonly runId = randomBytes(8).toString("hex");
  readonly #folder: StreamFolder;
  #number: number;
  #position: Position;

  /** Reads the latest entry. Only a folder that holds nothing is taken as a new stream. */
  static async open(folder: StreamFolder): Promise<CommitLog> {
    for (let attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
      const latest = (await folder.list("log")).at(-1);
      if (latest === undefined) {
        if (await holdsNothing(folder)) return new CommitLog(folder, -1, START);
        continue;
      }
      try {
        return new CommitLog(folder, latest.number, await folder.read<Entry>("log", latest.name));
      } catch (error) {
        if (!hasCode(error, "NOT_FOUND")) throw error;
      }
    }
    throw folder.damaged("the folder holds files, but no log. If it never held a stream, choose another dir");
  }

  private constructor(folder: StreamFolder, number: number, position: Position) {
    this.#folder = folder;
    this.#number = number;
    this.#position = position;
  }

  get isEmpty(): boolean {
    return this.#number < 0;
  }

  /** The number of the entry that this run last read or wrote. */
  get number(): number {
    return this.#number;
  }

  get position(): Position {
    return this.#position;
  }

  /**
   * Adds an entry. It resolves to false if another run's entry was there first. If it throws, the entry may count or
   * not, and only the next run can tell.
   */
  async tryAppend(position: Position): Promise<boolean> {
    const number = this.#number + 1;
    const entry: Entry = { ...position, run: this.runId };
    if (!(await this.#folder.create("log", documentName(number), entry))) return false;
    const entries = await this.#folder.list("log");
    const isLatest = entries.at(-1)?.number === number;
    if (isLatest) [this.#number, this.#position] = [number, position];
    // With an older entry left, a folder that had lost its latest one would pass for an earlier stream.
    await this.#folder.delete("log", entries.slice(0, -1));
    if (!isLatest) throw this.overtaken();
    return true;
  }

  async append(position: Position): Promise<void> {
    if (!(await this.tryAppend(position))) throw this.overtaken();
  }

  /** Throws if another run has added an entry since this run last read or wrote one. */
  async confirm(): Promise<void> {
    const latest = (await this.#folder.list("log")).at(-1)?.number ?? -1;
    if (latest === this.#number) return;
    // A listing on disk can miss both the entry that is being deleted and the one that replaces it.
    const { number } = latest < 0 ? await CommitLog.open(this.#folder) : { number: latest };
    if (number > this.#number) throw this.overtaken();
    if (number < this.#number) throw this.#folder.damaged("its latest log entry was deleted while it ran");
  }

  overtaken(): HibanaError {
    return new HibanaError(
      "STREAM_IN_USE",
      `Another run is using the stream in ${this.#folder.dir}, so this run has stopped. Nothing was lost or doubled. ` +
        "Run one program on a dir at a time, and give each stream a dir of its own.",
    );
  }
}

/** The last commit, for a reader that is not a run of the stream. */
export async function readPosition(folder: StreamFolder): Promise<Position> {
  const log = await CommitLog.open(folder);
  if (!log.isEmpty) return log.position;
  throw new HibanaError("NOT_FOUND", `There is no stream in ${folder.dir}. Give the dir that sc.stream was given.`);
}

/** Names such as `.gitkeep` and `.DS_Store` are not a stream's. */
async function holdsNothing({ store, dir }: StreamFolder): Promise<boolean> {
  const objects = await store.list(dir);
  return objects.every(({ url }) => url.endsWith("/") || baseName(url).startsWith("."));
}
