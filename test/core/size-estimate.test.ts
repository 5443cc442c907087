import { expect, it } from "vitest";
import { detachString } from "../../src/core/detach-string.ts";
import { estimateBytes } from "../../src/core/size-estimate.ts";

const times = (length, make) => Array.from({ length }, (_, i) => make(i));

it.each([
  ["a buffer", { data: new Uint8Array(1e6) }],
  ["numbers", times(125_000, (i) => i + 0.5)],
  ["strings", times(10_000, () => "x".repeat(100))],
  ["large and small by turns", times(1024, (i) => (i % 2 ? new Uint8Array(2000) : null))],
  ["a Map", new Map(times(1000, (i) => [i, new Uint8Array(1000)]))],
  ["a Set", new Set(times(1000, () => new Uint8Array(1000)))],
])("sees a megabyte of %s", (_, value) => {
  expect(estimateBytes(value)).toBeGreaterThan(0.8e6);
  expect(estimateBytes(value)).toBeLessThan(2e6);
});

it("ends on cycles, long chains and heavily shared values", () => {
  const circular = [];
  circular.push(circular, circular);
  let shared = [];
  for (let i = 0; i < 100_000; i++) shared = [shared, shared];
  expect(estimateBytes(circular)).toBeLessThan(200);
  expect(Number.isFinite(estimateBytes(shared))).toBe(true);
});

it("detaches a string without changing it", () => {
  for (const text of ["", "short", " a longer one, with \ud83d alone "]) expect(detachString(text)).toBe(text);
});
