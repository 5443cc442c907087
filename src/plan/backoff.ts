const FIRST_BACKOFF_MS = 50;
const MAX_BACKOFF_MS = 5000;

/** How long a task or a call waits after failing this many times. */
export function backoffMs(failures: number): number {
  return Math.min(MAX_BACKOFF_MS, FIRST_BACKOFF_MS * 2 ** (failures - 1));
}
