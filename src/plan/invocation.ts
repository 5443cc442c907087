import type { Operation } from "./operation.ts";
import type { PackageFiles } from "./package-files.ts";
import type { ShippedClass, ShippedValue } from "./shipped-value.ts";
import type { Sink } from "./sink.ts";
import type { Task } from "./task.ts";
import type { TaskOutcome, TimedOutcome } from "./task-outcome.ts";

/** Bytes that many tasks need. Few ride along; many are stored once and fetched once by each worker. */
export interface Attachment {
  /** A hash of the bytes. */
  readonly id: string;
  readonly data: string | Uint8Array;
}

export type SharedVariable =
  | { readonly kind: "broadcast"; readonly id: number; readonly value: Attachment }
  | { readonly kind: "accumulator"; readonly id: number; readonly merge?: ShippedValue }
  | { readonly kind: "perWorker"; readonly id: number; readonly create: ShippedValue; readonly dispose?: ShippedValue };

export interface StageNode {
  readonly id: number;
  readonly operator: string;
  readonly operation: Operation;
  readonly partitions: number;
  readonly isUnrepeatable: boolean;
  readonly followsUnreadCode: boolean;
}

/** All that the tasks of a stage have in common. */
export interface StagePlan {
  readonly id: number;
  readonly nodes: readonly StageNode[];
  readonly sink: Sink;
  /** The most tasks that can run at a time. It is given only if they share a rate. */
  readonly tasksAtOnce?: number;
  readonly classes: readonly ShippedClass[];
  readonly variables: readonly SharedVariable[];
  /** The npm packages that the context's functions import. */
  readonly bundle?: Attachment;
  /** Where the packages lie that the bundle leaves out. */
  readonly packageFiles?: PackageFiles;
  readonly workerInit?: ShippedValue;
  /** The names of the environment variables that the driver has and workers lack. Code that reads one is refused. */
  readonly withheldVariables: readonly string[];
}

export interface ContextSettings {
  readonly id: string;
  readonly workDir: string;
  readonly timeZone: string;
  readonly taskTimeoutMs: number;
  readonly requesterPays?: boolean;
}

/** One message to one worker. */
export interface Invocation {
  readonly id: number;
  readonly context: ContextSettings;
  /** The user's variables. They may be secrets, so they are never stored. */
  readonly env: Readonly<Record<string, string>>;
  /** The nodes that are still persisted: the worker frees the context's other blocks. */
  readonly persisted: readonly number[];
  /** The work is absent if the invocation only does housekeeping. */
  readonly work?: { readonly stage: Attachment; readonly tasks: readonly Task[] };
  /** The context has stopped, so the worker frees everything that it holds for it. */
  readonly close?: boolean;
}

export interface LogChunk {
  readonly stream: "stdout" | "stderr";
  readonly text: string;
}

/** What an invocation used that AWS bills for. */
export interface Usage {
  invocations: number;
  gbSeconds: number;
  s3Gets: number;
  s3Puts: number;
  s3BytesRead: number;
  s3BytesWritten: number;
  /** The bytes that Lambda functions read from, or wrote to, buckets in other Regions. */
  crossRegionBytes: number;
}

export function noUsage(): Usage {
  return { invocations: 0, gbSeconds: 0, s3Gets: 0, s3Puts: 0, s3BytesRead: 0, s3BytesWritten: 0, crossRegionBytes: 0 };
}

export interface Reply {
  /** There is one outcome for each task. */
  readonly outcomes: readonly TimedOutcome[];
  readonly logs: readonly LogChunk[];
  readonly usage: Usage;
  /** Whether this was the worker's first invocation. */
  readonly coldStart: boolean;
  /** A local worker ran none of the tasks, because only a new process can. */
  readonly needsNewProcess?: boolean;
}

/** The reply for an invocation whose tasks all ended the same way. */
export function sameOutcome(invocation: Invocation, outcome: TaskOutcome, usage: Usage = noUsage()): Reply {
  return { outcomes: invocation.work?.tasks.map(() => outcome) ?? [], logs: [], usage, coldStart: false };
}
