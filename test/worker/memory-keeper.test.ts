import { afterEach, expect, test, vi } from "vitest";
import { MB } from "../../src/core/units.ts";
import { MemoryKeeper } from "../../src/worker/memory-keeper.ts";

afterEach(() => {
  vi.restoreAllMocks();
  vi.useRealTimers();
});

/** Watches a function of 2,000 MB, in which each collection takes a second and frees nothing. */
function watch(rssMb: number, heapMb: number, buffersMb: number) {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  const clock = { nowMs: 0 };
  vi.spyOn(performance, "now").mockImplementation(() => clock.nowMs);
  const shrink = vi.fn(() => (clock.nowMs += 1000));
  const usage = () => ({ rss: rssMb * MB, heapTotal: heapMb * MB, external: buffersMb * MB });
  const done = new AbortController();
  new MemoryKeeper(2000 * MB, { usage, shrink }).watch(done.signal);
  const collectionsBy = (nowMs: number) => {
    clock.nowMs = nowMs;
    vi.advanceTimersByTime(100);
    return shrink.mock.calls.length;
  };
  return { collectionsBy, done };
}

test("empty pages are given back near the limit, in a bounded share of the time, until the task ends", () => {
  const { collectionsBy, done } = watch(1500, 300, 600);
  expect([0, 9999, 10_000].map(collectionsBy)).toEqual([1, 1, 2]);
  done.abort();
  expect(collectionsBy(60_000)).toBe(2);
});

test("nothing is collected far from the limit, or when the memory is in use", () => {
  expect(watch(1300, 100, 100).collectionsBy(0)).toBe(0);
  expect(watch(1500, 800, 600).collectionsBy(0)).toBe(0);
});
