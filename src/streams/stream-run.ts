import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { callable } from "../api/arguments.ts";
import type { MethodCall } from "../api/method-call.ts";
import { hasCode } from "../core/errors.ts";
import {
  discardTransactions,
  finishTransaction,
  isPublished,
  Transaction,
  type TransactionLog,
} from "../driver/commit/transaction.ts";
import type { KnownCommits } from "../formats/read/databricks-commits.ts";
import { inParallel } from "../storage/in-parallel.ts";
import { type BatchFunction, callWithBatch } from "./batch.ts";
import { CommitLog, type Position } from "./commit-log.ts";
import { Deadline } from "./deadline.ts";
import { findNewFiles, processedFileOf, versionOf } from "./new-files.ts";
import { PassAccount } from "./pass-account.ts";
import { type PlannedBatch, planPass } from "./pass-plan.ts";
import { type FileChanges, ProcessedFiles } from "./processed-files.ts";
import { openState, type StateDescription, type StateMethods } from "./state/stream-state.ts";
import type { BatchAttempt, StateStore, WrittenState } from "./state-store.ts";
import { StreamFolder } from "./stream-folder.ts";
import { type StreamOptions, type StreamSettings, streamSettings } from "./stream-options.ts";

/** A timer that is set for longer fires at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** What one call of `sc.stream` committed. */
export interface StreamResult {
  readonly batches: number;
  readonly files: number;
  readonly lateRecords: number;
}

type Backlog = Position["backlog"];

export async function runStream(call: MethodCall, options: StreamOptions, body: BatchFunction): Promise<StreamResult> {
  const { platform, store } = call.driver.backend;
  const settings = streamSettings(options, platform.parallelism);
  callable("stream's function", body);
  call.driver.stopping.throwIfAborted();
  const folder = new StreamFolder(store, settings.dir);
  const log = await CommitLog.open(folder);
  try {
    const processed = await ProcessedFiles.read(folder, log.position.processed);
    return await new StreamRun(call, settings, body, { folder, log, processed }).run();
  } catch (error) {
    // A run that was overtaken may first notice that its files are gone, which is not the cause.
    const reason = await log.confirm().catch((failure: unknown) => failure);
    throw hasCode(reason, "STREAM_IN_USE") ? reason : error;
  }
}

interface OpenedStream {
  readonly folder: StreamFolder;
  readonly log: CommitLog;
  readonly processed: ProcessedFiles;
}

/** One call of `sc.stream`: its passes, and the order in which each batch is begun, run and committed. */
class StreamRun {
  readonly #call: MethodCall;
  readonly #settings: StreamSettings;
  readonly #knownCommits: KnownCommits = new Map();
  readonly #body: BatchFunction;
  readonly #folder: StreamFolder;
  readonly #log: CommitLog;
  readonly #saves: TransactionLog;
  readonly #state: StateStore<StateMethods, StateDescription>;
  readonly #account: PassAccount;
  readonly #deadline = new Deadline();
  #processed: ProcessedFiles;
  #hasTidied = false;

  constructor(call: MethodCall, settings: StreamSettings, body: BatchFunction, opened: OpenedStream) {
    const { folder, log } = opened;
    const { store, dir } = folder;
    this.#call = call;
    this.#settings = settings;
    this.#body = body;
    this.#folder = folder;
    this.#log = log;
    this.#processed = opened.processed;
    this.#saves = { store, dir: folder.savesFolder, name: `the stream in ${dir}`, confirm: () => log.confirm() };
    this.#state = openState({ driver: call.driver, dir, folder: folder.stateFolder });
    this.#account = new PassAccount(call, dir);
  }

  async run(): Promise<StreamResult> {
    const { everyMs } = this.#settings;
    const before = this.#log.position;
    await this.#finishLastCommit();
    await this.#state.check(before.state);
    if (everyMs === undefined) await this.#pass();
    else await this.#passEvery(everyMs);
    const after = this.#log.position;
    return {
      batches: after.batches - before.batches,
      files: after.files - before.files,
      lateRecords: after.lateRecords - before.lateRecords,
    };
  }

  async #finishLastCommit(): Promise<void> {
    const { position } = this.#log;
    if (position.saves === undefined || (await isPublished(this.#saves, position.saves))) return;
    // The run that committed may still be publishing. This entry tells it why it loses its output folders.
    await this.#log.append(position);
    await finishTransaction(this.#saves, position.saves);
  }

  async #passEvery(everyMs: number): Promise<void> {
    const { stopping } = this.#call.driver;
    const signal = AbortSignal.any([stopping, this.#settings.signal ?? stopping]);
    try {
      while (!signal.aborted) {
        const nextMs = performance.now() + everyMs;
        await this.#log.confirm();
        await this.#pass();
        if (!this.#deadline.allowsBatch(nextMs - performance.now())) return;
        await sleepUntil(nextMs, signal);
      }
    } catch (error) {
      if (!stopping.aborted || !hasCode(error, "CANCELLED")) throw error;
    }
  }

  async #pass(): Promise<void> {
    try {
      const found = await findNewFiles(this.#folder.store, this.#settings, this.#processed.toMap(), this.#knownCommits);
      const batches = planPass(found, this.#log.position, this.#settings);
      this.#account.noteWaiting([...found.pendingFolders, ...found.halfCopied]);
      if (batches.length === 0) await this.#recordListing(found.changes);
      await this.#runBatches(batches, found.changes);

      const { states, open } = this.#log.position;
      const isDone = !open && this.#deadline.allowsBatch();
      if (this.#settings.flush && isDone && states.some(({ hasOpenWindows }) => hasOpenWindows)) {
        await this.#runBatches([{ files: [], endsPass: true, flushes: true }], new Map());
      }
    } finally {
      await this.#account.endPass();
    }
  }

  /** With nothing to process, the log still records that the stream exists, and which paths have left the input. */
  async #recordListing(changes: FileChanges): Promise<void> {
    const log = this.#log;
    const { input } = this.#settings;
    if (log.isEmpty) return log.append({ ...log.position, input });
    // An input that is mistyped once must not make the stream forget every file, and then process them all again.
    if (changes.size === 0 || !isDeepStrictEqual(input, log.position.input)) return;
    const processed = await this.#processed.with(changes, log.number + 1, log.runId);
    await log.append({ ...log.position, processed: processed.segmentNames, saves: undefined });
    await this.#adopt(processed);
  }

  /** `changes` come from the listing, and commit with the first batch. */
  async #runBatches(batches: readonly PlannedBatch[], changes: FileChanges): Promise<void> {
    let backlog = sizeOf(batches.flatMap(({ files }) => files));
    for (const [index, batch] of batches.entries()) {
      if (this.#settings.signal?.aborted) return;
      this.#call.driver.stopping.throwIfAborted();
      if (!this.#deadline.allowsBatch()) {
        const rest = `Files left for its next run: ${backlog.files}.`;
        process.emitWarning(`The stream in ${this.#settings.dir} is out of time. ${rest}`, "HibanaWarning");
        return;
      }
      const startedAtMs = performance.now();
      const { files, bytes } = sizeOf(batch.files);
      backlog = { files: backlog.files - files, bytes: backlog.bytes - bytes };
      await this.#account.batch({ id: this.#log.position.batches, files, bytes, backlog }, async () => {
        const { lateRecords, summaries } = await this.#runBatch(batch, index === 0 ? changes : new Map(), backlog);
        return { lateRecords, states: summaries };
      });
      this.#deadline.noteBatch(performance.now() - startedAtMs);
    }
  }

  async #runBatch(
    batch: PlannedBatch,
    changes: FileChanges,
    backlog: Backlog,
  ): Promise<WrittenState<StateDescription>> {
    const attempt = await this.#begin(batch);
    const log = this.#log;
    const before = log.position;
    const state = this.#state.begin(before.state, attempt);
    const transaction = new Transaction(this.#saves);
    const ended = new AbortController();
    // The files are hashed while the function runs. A failure is heard of below, if the batch gets that far.
    const hashing = this.#withFiles(changes, batch, ended.signal);
    hashing.catch(() => {});
    try {
      await transaction.run(() => callWithBatch(this.#body, attempt.batchId, batch.files, state.methods));
      const written = await state.write();
      const processed = await this.#processed.with(await hashing, log.number + 1, log.runId);
      const after: Position = {
        input: this.#settings.input,
        batches: before.batches + 1,
        files: before.files + batch.files.length,
        lateRecords: before.lateRecords + written.lateRecords,
        backlog,
        committedAt: Date.now(),
        processed: processed.segmentNames,
        state: written.description,
        states: written.summaries,
      };
      await this.#account.uninterrupted(async () => {
        if (!(await transaction.commit((saves) => log.tryAppend({ ...after, saves })))) throw log.overtaken();
        await Promise.all([this.#adopt(processed), this.#state.removeUnneeded(written.description, attempt)]);
      });
      return written;
    } catch (error) {
      await transaction.abort();
      throw error;
    } finally {
      ended.abort();
      await state.close();
    }
  }

  /** Fixes the batch's files in the log. From then on no earlier run can commit, so what they staged can go. */
  async #begin({ files, endsPass, flushes }: PlannedBatch): Promise<BatchAttempt> {
    const log = this.#log;
    await log.append({ ...log.position, saves: undefined, open: { files: files.map(versionOf), endsPass, flushes } });
    if (!this.#hasTidied) {
      await discardTransactions(this.#saves);
      await this.#folder.removeUnfinished("log");
      await this.#folder.removeUnfinished("files");
      this.#hasTidied = true;
    }
    return { batchId: log.position.batches, attempt: log.number, endsPass, flushes };
  }

  async #withFiles(changes: FileChanges, { files }: PlannedBatch, signal: AbortSignal): Promise<FileChanges> {
    const all = new Map(changes);
    await inParallel(files, async (file) => {
      all.set(file.path, await processedFileOf(this.#folder.store, file, signal));
    });
    return all;
  }

  /** Runs once the log names this set. */
  #adopt(processed: ProcessedFiles): Promise<void> {
    this.#processed = processed;
    return processed.removeUnneeded(this.#log.number);
  }
}

function sizeOf(files: readonly { readonly bytes: number }[]): Backlog {
  return { files: files.length, bytes: files.reduce((sum, { bytes }) => sum + bytes, 0) };
}

async function sleepUntil(timeMs: number, signal: AbortSignal): Promise<void> {
  while (!signal.aborted && performance.now() < timeMs) {
    const delayMs = Math.min(LONGEST_TIMER_MS, Math.ceil(timeMs - performance.now()));
    await sleep(delayMs, undefined, { signal }).catch(() => {});
  }
}
