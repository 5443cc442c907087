import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";

/** The numbers that an example prints, on the backend under test. */
async function numbersFrom(example: string): Promise<number[]> {
  const { stdout } = await promisify(execFile)(process.execPath, ["--import", "tsx", `examples/${example}.ts`]);
  return stdout.match(/-?[\d.]+/g)?.map(Number) ?? [];
}

const near = (values: number[], digits: number) => values.map((value) => expect.closeTo(value, digits));

test("PageRank gives the ranks of a plain loop over the same web", async () => {
  const popular = (seed: number) => Math.floor(1000 * (Math.abs(Math.sin(seed + 1) * 10_000) % 1) ** 4);
  let ranks: number[] = new Array(1000).fill(1);
  for (let iteration = 0; iteration < 10; iteration++) {
    const next = ranks.map(() => 0.15);
    for (const [page, rank] of ranks.entries()) {
      const targets = [(page + 1) % 1000, ...[1, 2, 3, 4].map((link) => popular(page * 5 + link))];
      for (const target of targets) next[target] += (0.85 * rank) / 5;
    }
    ranks = next;
  }
  const best = [...ranks.entries()].sort(([, a], [, b]) => b - a).slice(0, 5);
  expect(await numbersFrom("pagerank")).toEqual(near(best.flat(), 2));
});

test("k-means finds the centres of its points", async () => {
  expect(await numbersFrom("k-means")).toEqual(near([-4, 0, 0, 5, 4, 1], 1));
});

test("logistic regression finds the weights of its examples", async () => {
  expect(await numbersFrom("logistic-regression")).toEqual(near([1.5, -1, 0.5], 0.7));
});
