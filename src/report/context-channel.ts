import type { JobEvents } from "../driver/job-report.ts";

/** Each new context is announced on the `node:diagnostics_channel` of this name, for whatever hosts the program. */
export const CONTEXT_CHANNEL = "hibana:context";

export interface ContextNotice {
  /** The URL of the context's lease. */
  readonly lease: string;
  readonly events: JobEvents;
}
