// These are the messages between the driver and a Lambda function. Both directions are JSON.

import { MB } from "../core/units.ts";
import type { TaskOutcome } from "./task-outcome.ts";

/** Lambda takes 6 MiB each way, and base64 adds a third. */
export const MAX_INLINE_BODY_BYTES = 4 * MB;

/** An encoded `Invocation` or `Reply`: as base64, or in an object when it is too large for that. */
export type Body = { readonly base64: string } | { readonly url: string };

export interface LambdaRequest {
  readonly protocol: number;
  /** The variables are kept out of the body, which may be stored. */
  readonly env: Readonly<Record<string, string>>;
  readonly body: Body;
}

/** Worker functions and the driver function answer this request with `{ runtime }`, their `NodeRuntime`. */
export const RUNTIME_QUESTION = { asks: "runtime" } as const;

/** Only `protocol` is set when the protocols differ, and the request was not read. */
export interface LambdaResponse {
  readonly protocol: number;
  readonly durationMs?: number;
  readonly body?: Body;
  /** This replaces the body if the request could not be fetched, or the reply could not be stored. */
  readonly failure?: TaskOutcome;
}

/** A driver's lease. Nothing can cancel an invocation, so a worker that runs long reads this now and then. */
export interface Lease {
  readonly host: string;
  /** This id is equal only where a process id means the same process. Two machines can share a host name. */
  readonly machine: string;
  readonly pid: number;
  /** Invocations that should end. */
  readonly aborted: readonly number[];
}

/** Most tasks end before they first check the lease, and a check takes under 1% of this interval. */
export const LEASE_LOOK_MS = 3000;

/** Within this time, an invocation that the lease tells to end has noticed and has ended. */
export const LEASE_HEEDED_MS = LEASE_LOOK_MS + 2000;
