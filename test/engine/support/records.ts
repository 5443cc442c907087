import type { Context, Rdd } from "hibana";

export const add = (a: number, b: number) => a + b;
export const upTo = (length: number) => Array.from({ length }, (_, index) => index);

/** The keys 0 to 6, in four partitions. */
export const pairsOf = (sc: Context) => sc.range(0, 40, 1, 4).map((x) => [x % 7, x]);

/** For comparing records whose order is not defined. */
export function inOrder<T>(records: readonly T[]): T[] {
  const texts = records.map((record) => [JSON.stringify(record), record] as const);
  return texts.sort(([a], [b]) => Number(a > b) - Number(a < b)).map(([, record]) => record);
}

export const collectInOrder = async <T>(rdd: Rdd<T>) => inOrder(await rdd.collect());

export const kindsOf = async (rdd: Rdd<unknown>) => (await rdd.dependencies()).map(({ kind }) => kind);
