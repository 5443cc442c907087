import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { loadMutated, MUTANTS } from "./mutants.ts";
import { explore } from "./simulate.ts";

test("1,000 seeds break no rule, and meet every kind of fault", async () => {
  const { census, violation } = await explore(0, 1000);
  expect(violation).toBeUndefined();
  expect(census.answer).toBeGreaterThan(1000);
  const faults = ["crash", "throttle", "lostReply", "lateReply", "vanishedObject", "vanishedBlock", "straggler"];
  const responses = ["continuation", "deferral", "speculativeCopy", "lineageCut", "failed: BUDGET", "failed: a task"];
  expect(Object.keys(census)).toEqual(expect.arrayContaining([...faults, ...responses]));
});

test("a seed does the same whatever ran before it", async () => {
  expect(await explore(5000, 100)).toEqual(await explore(5000, 100));
});

test.each(MUTANTS)("the mutant that $name still applies", async (mutant) => {
  const path = `src/scheduler/${mutant.file}.ts`;
  expect(readFileSync(path, "utf8").split(mutant.from)).toHaveLength(2);
});

test("a scheduler that is broken on purpose is caught", async () => {
  const exploreMutated = await loadMutated(MUTANTS[0]);
  const { violation } = await exploreMutated(0, 1000);
  expect(violation?.error.message).toMatch(/lost or doubled|two versions/);
});
