import { expect, test } from "vitest";
import { NO_EFFECTS, outsideCalls, unreadCode } from "../../src/plan/effects.ts";
import { stageOf } from "../../src/plan/stage.ts";
import { mapStep, narrow, source } from "../simulation/nodes.ts";
import { corrupt, counting, Harness, persisted, reset, throttled, timedOut } from "./harness.ts";

/** Launch 0 is done, and launch 1 lags. */
function withStraggler(node = source(2)) {
  const run = new Harness();
  run.submit(counting(node));
  run.after(1000);
  run.succeed(0);
  return run;
}

/** Launch 2 is a copy of launch 1. */
function withCopy(node = source(2)) {
  const run = withStraggler(node);
  run.after(2000);
  return run;
}

test("a task that takes three times the median gets one copy, and the first to finish wins", () => {
  const run = withStraggler();
  expect(run.after(1900)).toEqual([]);
  expect(run.after(100)).toEqual(["#2 count 1 @0 again"]);
  expect(run.succeed(2)).toEqual(["abort #1", "finish 0"]);
  expect(run.succeed(1)).toEqual([]);
  expect(run.committedTasks).toEqual([0, 2]);
  expect(run.scheduler.isIdle).toBe(true);
});

test("a task that makes calls is copied only if the user asked", () => {
  expect(withStraggler(mapStep(source(2), { makesCalls: true })).after(9000)).toEqual([]);
  expect(withStraggler(mapStep(source(2), { makesCalls: true, speculate: true })).after(9000)).toHaveLength(1);
});

const doing = (effects) => ({ ...mapStep(source(2), {}).operation.fn, effects });

test.each([
  ["an async partition function", { kind: "kernel", type: "mapPartitions", fn: doing(outsideCalls("async")) }],
  ["a stream through a package", { kind: "kernel", type: "streamPartitions", fn: doing(unreadCode("a package")) }],
  ["a combiner that writes", { kind: "kernel", type: "combine", merge: doing({ ...NO_EFFECTS, mayWrite: true }) }],
  ["a custom source", { kind: "source", type: "custom", read: doing(NO_EFFECTS) }],
  ["pipe", { kind: "kernel", type: "pipe", command: "cat", args: [] }],
])("%s gets no copy, even if a later step asks for one", (_, operation) => {
  const node = mapStep(narrow(operation, source(2)), { speculate: true });
  expect(stageOf(node, { type: "count" }).speculable).toBe(false);
});

test("the functions of an action and of a partitioner count too", () => {
  const sinksWith = (fn) => [
    { type: "fold", merge: fn },
    { type: "shuffle", shuffleId: 0, maps: 2, routing: { by: "custom", partitions: 2, partitioner: fn } },
  ];
  const speculable = (effects) => sinksWith(doing(effects)).map((sink) => stageOf(source(2), sink).speculable);
  expect(speculable(unreadCode("a package"))).toEqual([false, false]);
  expect(speculable({ ...NO_EFFECTS, readsClock: true })).toEqual([true, true]);
});

test("a copy that was throttled is made again", () => {
  const run = withCopy();
  run.end(2, throttled);
  expect(run.after(1000)).toEqual(["#3 count 1 @0 again"]);
});

test("a permanent error does not wait for the copy", () => {
  expect(withCopy().end(1, corrupt)).toEqual(["abort #2", "fail 0 CORRUPT"]);
});

test("a copy's failure leaves the first attempt to succeed", () => {
  const run = withCopy();
  expect(run.end(2, corrupt)).toEqual([]);
  expect(run.succeed(1)).toEqual(["finish 0"]);
});

test("a timeout waits for the copy, and stands if the copy is lost", () => {
  const [saved, failed] = [withCopy(), withCopy()];
  expect([...saved.end(1, timedOut), ...saved.succeed(2)]).toEqual(["finish 0"]);
  expect([...failed.end(1, timedOut), ...failed.end(2, reset)]).toEqual(["fail 0 TOO_LARGE"]);
});

test("a piece from one attempt aborts the other, whose end is not a failure", () => {
  const node = source(2);
  const run = withCopy(node);
  expect(run.succeed(2, { resumeAt: { node: node.id, records: 5 } })).toEqual(["abort #1"]);
  expect(run.end(1, corrupt)).toEqual(["#3 count 1 @1"]);
  expect(run.launches[3].tasks[0].continuation?.from.records).toBe(5);
});

test.each([
  [false, ["#4 count 1 @0 again"]],
  [true, []],
])("a copy computes a held block again, unless the block is random (%s)", (isRandom, commands) => {
  const node = persisted(mapStep(source(2), { isRandom }));
  const run = new Harness();
  run.submit(counting(node));
  run.drain();
  run.submit(counting(node));
  run.succeed(2);
  expect(run.after(9000)).toEqual(commands);
});
