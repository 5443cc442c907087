// Between the driver and a Lambda function. Both directions are JSON.

/** Lambda takes 6 MiB each way, and base64 adds a third. */
export const MAX_INLINE_BODY_BYTES = 4 * 1024 * 1024;

/** An encoded `Invocation` or `Reply`: as base64, or in an object when it is too large for that. */
export type Body = { readonly base64: string } | { readonly url: string };

export interface LambdaRequest {
  readonly protocol: number;
  /** Kept out of the body, which may be stored. */
  readonly env: Readonly<Record<string, string>>;
  readonly body: Body;
}

export type LambdaResponse =
  | { readonly protocol: number; readonly body: Body; readonly durationMs: number }
  /** The protocols differ, so the request was not read. */
  | { readonly protocol: number; readonly body?: undefined };

/** A driver's lease. Nothing can cancel an invocation, so a worker that runs long reads this now and then. */
export interface Lease {
  readonly host: string;
  readonly pid: number;
  /** Invocations that should end. */
  readonly aborted: readonly number[];
}
