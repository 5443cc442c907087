import type { Invocation, Reply } from "./invocation.ts";

// Between the driver and a local worker process.

/** The worker's only argument, as JSON. */
export interface ProcessSettings {
  readonly memoryBytes: number;
  readonly folder: string;
  readonly driverPid: number;
}

export type ToProcess = { readonly invoke: Invocation } | { readonly abort: number };

export type FromProcess = Reply;
