export interface Backoff {
  readonly firstBackoffMs: number;
  readonly longestBackoffMs: number;
}

const USUAL: Backoff = { firstBackoffMs: 50, longestBackoffMs: 5000 };

/** How long a task, a call or a request waits after failing this many times. */
export function backoffMs(failures: number, { firstBackoffMs, longestBackoffMs }: Backoff = USUAL): number {
  return Math.min(longestBackoffMs, firstBackoffMs * 2 ** (failures - 1));
}

/** Gives between half and all of `backoffMs`, so that callers that failed together do not retry together. */
export function jitteredBackoffMs(failures: number, backoff?: Backoff): number {
  return backoffMs(failures, backoff) * (0.5 + Math.random() / 2);
}
