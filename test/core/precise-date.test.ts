import { inspect } from "node:util";
import fc from "fast-check";
import lodash from "lodash";
import { expect, test, vi } from "vitest";
import { cloneValue } from "../../src/codec/value.ts";
import { NO_CLASSES } from "../../src/core/class-registry.ts";
import { keysEqual } from "../../src/core/key-equality.ts";
import { hashKey } from "../../src/core/key-hash.ts";
import { compareKeys } from "../../src/core/key-order.ts";
import { PreciseDate } from "../../src/core/precise-date.ts";

const at = PreciseDate.fromEpochNanoseconds;

test("shows its digits, and is a plain Date without them", () => {
  const micros = at(1_767_225_600_123_456_000n);
  expect([micros.toISOString(), JSON.stringify(micros), inspect(at(-1n))]).toEqual([
    "2026-01-01T00:00:00.123456Z",
    '"2026-01-01T00:00:00.123456Z"',
    "1969-12-31T23:59:59.999999999Z",
  ]);
  expect([micros.getTime(), at(-1n).getTime()]).toEqual([1_767_225_600_123, -1]);
  expect(at(5_000_000n)).toStrictEqual(new Date(5));
});

test("refuses what is no time", () => {
  expect(() => at(5)).toThrow(/must be a bigint/);
  expect(() => at(10n ** 22n)).toThrow(/No Date/);
  expect(() => PreciseDate.epochNanoseconds(new Date(Number.NaN))).toThrow(/invalid Date/);
});

test("keys compare as their nanoseconds do", () => {
  const nanos = fc.bigInt(-3_000_000n, 3_000_000n);
  const property = fc.property(nanos, fc.bigInt(-2n, 2n), nanos, (a, step, far) => {
    expect(PreciseDate.epochNanoseconds(cloneValue(at(a), NO_CLASSES))).toBe(a);
    for (const b of [a + step, far]) {
      expect(compareKeys([at(a)], [at(b)])).toBe(Math.sign(Number(a - b)));
      expect(keysEqual(at(a), at(b))).toBe(a === b);
      expect(hashKey(at(a)) === hashKey(at(b))).toBe(a === b);
    }
  });
  fc.assert(property, { seed: 3 });
});

test("operators order microseconds, and any nanosecond against a whole millisecond", () => {
  const micros = fc.bigInt(-(2n ** 43n - 2n) * 1000n, (2n ** 43n - 2n) * 1000n);
  const property = fc.property(micros, fc.constantFrom(1n, 500n, 999_999n), (us, extra) => {
    const [date, next] = [at(us * 1000n), at((us + 1n) * 1000n)];
    expect([date < next, date >= next, date >= at(us * 1000n)]).toEqual([true, false, true]);
    const ms = us / 1000n;
    const within = at(ms * 1_000_000n + extra);
    expect([within > new Date(Number(ms)), within < new Date(Number(ms) + 1)]).toEqual([true, true]);
    expect(PreciseDate.epochNanoseconds(lodash.cloneDeep(within))).toBe(ms * 1_000_000n + extra);
  });
  fc.assert(property, { seed: 4, numRuns: 1000 });
  expect(at(1_767_225_600_000_750_000n) - at(1_767_225_600_000_250_000n)).toBe(0.5);
});

test("setting the milliseconds drops the finer digits, and setting a larger unit keeps them", () => {
  const [day, moved] = [at(90_000_000_000_001n), at(1n)];
  day.setUTCHours(0, 0, 0, 0);
  moved.setUTCHours(1);
  expect(keysEqual(day, new Date("1970-01-02"))).toBe(true);
  expect(hashKey(day)).toBe(hashKey(new Date("1970-01-02")));
  expect(moved.toISOString()).toBe("1970-01-01T01:00:00.000000001Z");
});

test("a library can copy it through its constructor", () => {
  expect(lodash.cloneDeep(at(5_000_001n)).getTime()).toBe(5);
});

test("one from another copy of the class is the same key, and can be stored", async () => {
  vi.resetModules();
  const other = (await import("../../src/core/precise-date.ts")).PreciseDate.fromEpochNanoseconds(7n);
  expect(other).not.toBeInstanceOf(PreciseDate);
  expect([keysEqual(other, at(7n)), hashKey(other)]).toEqual([true, hashKey(at(7n))]);
  expect(cloneValue(other, NO_CLASSES).toISOString()).toBe("1970-01-01T00:00:00.000000007Z");
});
