import type { PhysicalNode } from "../plan/physical-node.ts";
import type { ResultSink } from "../plan/sink.ts";
import type { Stage } from "../plan/stage.ts";
import type { TaskOutput } from "../plan/task-outcome.ts";

/** What planning and checkpoints need of a job: a way to run stages under its report and its signal. */
export interface StageRunner {
  readonly signal: AbortSignal;
  /** The job's launches that have not ended, including aborted ones. */
  readonly launches: ReadonlySet<Promise<void>>;
  /** A stage to run in one go, or a few partitions at a time. With a `purpose`, it is reported as a preparation. */
  stage(node: PhysicalNode, sink: ResultSink, purpose?: string): Stage;
  /** Runs these partitions, or all, and gives the pieces of each one's output. */
  complete(stage: Stage, partitions?: readonly number[]): Promise<readonly (readonly TaskOutput[])[]>;
  /** Like `complete`, with each partition's results decoded and laid end to end. */
  results<T>(stage: Stage, partitions?: readonly number[]): Promise<T[][]>;
}
