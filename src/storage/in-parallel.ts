import pLimit from "p-limit";

export const REQUESTS_IN_FLIGHT = 16;

/**
 * Unlike p-limit's own `map`, it starts no more after a failure, and throws only when the rest have ended, so that no
 * work outlives a clean-up.
 */
export async function inParallel<T>(
  items: Iterable<T>,
  work: (item: T) => Promise<void>,
  concurrency: number = REQUESTS_IN_FLIGHT,
): Promise<void> {
  const failures: unknown[] = [];
  await pLimit(concurrency).map(items, async (item) => {
    if (failures.length === 0) await work(item).catch((error: unknown) => failures.push(error));
  });
  if (failures.length > 0) throw failures[0];
}

/** Runs the work once few enough others are running. The published types cannot name p-limit's own, as it is ESM only. */
export type Limiter = <T>(work: () => Promise<T>) => Promise<T>;
