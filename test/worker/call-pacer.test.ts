import { expect, test } from "vitest";
import { seededRandom } from "../../src/core/random.ts";
import { CallPacer } from "../../src/worker/run/call-pacer.ts";

test.each([
  [50, 4, 12],
  [500, 1, 500],
  [0.5, 1, 0.5],
])("a rate of %d among %d tasks gives each %d calls a second, though timers are late", async (rate, tasks, share) => {
  const random = seededRandom(1);
  let nowMs = 0;
  const pacer = new CallPacer(rate, tasks, { now: () => nowMs, sleep: async (ms) => (nowMs += ms + 5 * random()) });
  const timesMs: number[] = [];
  while (timesMs.length < 10 * share) {
    await pacer.turn(new AbortController().signal);
    timesMs.push(nowMs);
  }
  const inSecond = Math.ceil(share);
  expect(timesMs.slice(inSecond).filter((ms, at) => ms < timesMs[at] + 1000)).toEqual([]);
  expect(nowMs).toBeGreaterThanOrEqual(10_000);
  expect(nowMs).toBeLessThan(10_500);
});
