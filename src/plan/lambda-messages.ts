// Between the driver and a Lambda function. Both directions are JSON.

import { MB } from "../core/units.ts";
import type { TaskOutcome } from "./task-outcome.ts";

/** Lambda takes 6 MiB each way, and base64 adds a third. */
export const MAX_INLINE_BODY_BYTES = 4 * MB;

/** An encoded `Invocation` or `Reply`: as base64, or in an object when it is too large for that. */
export type Body = { readonly base64: string } | { readonly url: string };

export interface LambdaRequest {
  readonly protocol: number;
  /** Kept out of the body, which may be stored. */
  readonly env: Readonly<Record<string, string>>;
  readonly body: Body;
}

/** Only `protocol` is set when the protocols differ, and the request was not read. */
export interface LambdaResponse {
  readonly protocol: number;
  readonly durationMs?: number;
  readonly body?: Body;
  /** In place of a body: why the request could not be fetched, or the reply stored. */
  readonly failure?: TaskOutcome;
}

/** A driver's lease. Nothing can cancel an invocation, so a worker that runs long reads this now and then. */
export interface Lease {
  readonly host: string;
  /** Equal only where a process id means the same process. Two machines can share a host name. */
  readonly machine: string;
  readonly pid: number;
  /** Invocations that should end. */
  readonly aborted: readonly number[];
}

/** Most tasks end before their first look, and a look costs under 1% of the time between two. */
export const LEASE_LOOK_MS = 3000;

/** By then, an invocation that the lease tells to end has seen that, and has ended. */
export const LEASE_HEEDED_MS = LEASE_LOOK_MS + 2000;
