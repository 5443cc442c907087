import type { Driver } from "../driver/driver.ts";

/** Where a stream's state lives. Only the state's own code reads and writes below `folder`. */
export interface StateLocation {
  readonly driver: Driver;
  /** The stream's `dir`, for messages. */
  readonly dir: string;
  readonly folder: string;
}

/** One attempt at one batch. */
export interface BatchAttempt {
  readonly batchId: number;
  /**
   * The number of the log entry that began the attempt. No other attempt of any run has it, and later ones have higher
   * numbers. Once an attempt has committed, no attempt with a lower number ever can.
   */
  readonly attempt: number;
  /** The watermark moves only in the last batch of a pass. */
  readonly endsPass: boolean;
  /** Every window closes. Only a batch that ends a pass flushes. */
  readonly flushes: boolean;
}

/** One named state, as progress, the report and `hibana stream` show it. */
export interface StateSummary {
  readonly name: string;
  /** The method that keeps it, such as "reduceByKey". */
  readonly kind: string;
  readonly keys: number;
  readonly bytes: number;
  readonly partitions: number;
  readonly watermarkMs?: number;
  /** A flush would have something to close. */
  readonly hasOpenWindows: boolean;
}

export interface WrittenState<Description> {
  /** Plain JSON, whose size does not grow with the number of batches. The commit holds it. */
  readonly description: Description;
  readonly summaries: readonly StateSummary[];
  /** In this batch. */
  readonly lateRecords: number;
}

/** The state while one attempt runs. Nothing that it writes counts until the stream commits the description. */
export interface BatchState<Methods, Description> {
  /** They are copied onto the batch, so they must not use `this`. */
  readonly methods: Methods;
  /** Runs after the body has succeeded: makes the updates that no action has made yet, and stores the changes. */
  write(): Promise<WrittenState<Description>>;
  /** Runs last, whether or not the attempt committed: frees caches, and makes the methods refuse further calls. */
  close(): Promise<void>;
}

/** The state of one stream, for one call of `sc.stream`. The first description of a stream is `undefined`. */
export interface StateStore<Methods, Description> {
  /** Refuses a state that has lost a file. */
  check(committed: Description | undefined): Promise<void>;
  begin(committed: Description | undefined, attempt: BatchAttempt): BatchState<Methods, Description>;
  /**
   * Runs after each commit, and deletes what earlier attempts wrote and `committed` no longer needs. The driver may be
   * paused here while another run goes on, so it must leave whatever attempts after `attempt` wrote.
   */
  removeUnneeded(committed: Description, attempt: BatchAttempt): Promise<void>;
}
