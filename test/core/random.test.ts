import { expect, it } from "vitest";
import { poisson, seededRandom } from "../../src/core/random.ts";

const draw = (next, length) => Array.from({ length }, () => next());
const mean = (values) => values.reduce((a, b) => a + b) / values.length;

it("repeats for one seed and stream, and differs for any other", () => {
  expect(draw(seededRandom(7, 1), 5)).toEqual(draw(seededRandom(7, 1), 5));
  const seeds = [[0], [0, 0], [1], [0, 1], [1, 0], [0.5], [-1], [2 ** 32], [1e300]];
  expect(new Set(seeds.map((seed) => seededRandom(...seed)())).size).toBe(seeds.length);
  expect(() => seededRandom(NaN)).toThrow(/finite/);
});

it("is uniform along a stream, and across the first draws of neighbouring streams", () => {
  let stream = 0;
  for (const values of [draw(seededRandom(1), 20_000), draw(() => seededRandom(1, stream++)(), 20_000)]) {
    expect(values.every((value) => value >= 0 && value < 1)).toBe(true);
    expect(mean(values)).toBeCloseTo(1 / 2, 2);
    expect(mean(values.slice(1).map((value, i) => value * values[i]))).toBeCloseTo(1 / 4, 2);
  }
});

it.each([0, 0.2, 3, 1000])("draws Poisson counts whose mean and variance are %d", (expected) => {
  const random = seededRandom(2);
  const counts = draw(() => poisson(random, expected), 10_000);
  expect(Math.abs(mean(counts) - expected)).toBeLessThanOrEqual(Math.sqrt(expected) / 25);
  expect(Math.abs(mean(counts.map((count) => (count - expected) ** 2)) - expected)).toBeLessThanOrEqual(expected / 10);
});
