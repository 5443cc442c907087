/** Options of `createContext`. */
export interface ContextOptions {
  /** Where tasks run. By default `HIBANA_BACKEND`, else `"local"`. There is never a fall-back from one to the other. */
  readonly backend?: "local" | "lambda";
  /** Which deployment to use. By default `HIBANA_NAME`, else `"hibana"`. */
  readonly name?: string;
  /** The most tasks in flight. By default the machine's cores; on Lambda, 90% of the account's concurrency. */
  readonly parallelism?: number;
  /** A folder or `s3://` URL for shuffle files, code and stored blocks. */
  readonly workDir?: string;
  /** A local worker's heap and buffers together. Past it, work spills to disk. */
  readonly workerMemoryMb?: number;
  /** Environment variables that user functions may read. Never stored or reported. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** Runs once on each worker, before its first task. */
  readonly workerInit?: () => unknown;
  /** How many times a task may fail by its own fault. 4 by default. */
  readonly maxAttempts?: number;
  /** Whether a task that lags far behind its stage gets a copy. On by default. */
  readonly speculation?: boolean;
  /** Whether tasks go to the lane that is bound to their partition's prefix. On by default. */
  readonly affinity?: boolean;
  /** Whether a long lineage is cut by a checkpoint in the work folder. On by default. */
  readonly autoCheckpoint?: boolean;
  /** Whether jobs read only the fields, row groups and folders that their functions need. On by default. */
  readonly optimize?: boolean;
  /** The context stops launching work at this spend. 10 by default on Lambda. */
  readonly maxCostUsd?: number;
  /** Whether you agree to pay for requests to requester-pays buckets, and for their bytes. Off by default. */
  readonly requesterPays?: boolean;
  /** The most that one `collect` may bring to the driver. By default 1,024, or a third of a smaller heap. */
  readonly maxResultMb?: number;
  /** How long one invocation may run: an hour by default, and on Lambda at most the function's timeout. */
  readonly taskTimeoutSeconds?: number;
  /** Aborting it cancels all jobs and stops the context. */
  readonly signal?: AbortSignal;
  /** Progress on stderr: bars, or plain `"lines"`. By default `HIBANA_PROGRESS`, else bars on a terminal. */
  readonly progress?: boolean | "lines";
}
