// What LocalStack saw, from the file that localstack/server/request_log.py writes.
import { readFileSync, statSync } from "node:fs";

/** Logged when a function starts on a request, so `pid` can be killed in mid-task. */
export interface Invocation {
  readonly kind: "invocation";
  readonly functionName: string;
  readonly tenantId?: string;
  readonly pid: number;
  readonly cold: boolean;
}

/** Logged before the response is sent. */
export interface S3Request {
  readonly kind: "s3";
  /** As the SDK names it: "GetObject", "UploadPart". */
  readonly operation: string;
  readonly bucket?: string;
  /** For a listing, its prefix. Empty if the operation has neither. */
  readonly key: string;
  /** What a DeleteObjects request names. */
  readonly keys?: string[];
  readonly range?: string;
  readonly status: number;
  /** Object bytes read or written. */
  readonly bytes: number;
  /** The function that made the request. Absent for the driver and the test. */
  readonly functionName?: string;
}

export interface RequestLog {
  invocations(): Invocation[];
  s3Requests(): S3Request[];
}

/** Sees every request from now on, those of test files that run at the same time included. */
export function watchRequests(): RequestLog {
  const path = process.env.HIBANA_REQUEST_LOG;
  if (!path) throw new Error("These tests need LocalStack: npm run localstack -- vitest run --project localstack");
  const start = statSync(path).size;

  const entries = (): (Invocation | S3Request)[] => {
    const wholeLines = readFileSync(path).subarray(start).toString().split("\n").slice(0, -1);
    return wholeLines.map((line) => JSON.parse(line));
  };
  return {
    invocations: () => entries().filter((entry) => entry.kind === "invocation"),
    s3Requests: () => entries().filter((entry) => entry.kind === "s3"),
  };
}
