import { expect, test } from "vitest";
import { mapStep, narrow, source } from "../simulation/nodes.ts";
import { counting, Harness, lost, persisted, pooled, shuffled } from "./harness.ts";

const wide = { ...pooled, parallelism: 16 };

test("losing one map output of 16 reruns one map task, however many readers report it", () => {
  const run = new Harness(wide);
  const shuffle = shuffled(source(16), 3);
  run.submit(counting(shuffle));
  for (let map = 0; map < 16; map++) run.succeed(map);
  expect(run.end(16, lost(shuffle, 5))).toEqual(["#19 map 5 @0"]);
  expect(run.end(17, lost(shuffle, 5))).toEqual([]);
  expect(run.succeed(19)).toEqual(["#20 count 0 @0", "#21 count 1 @0"]);
  expect(run.end(18, lost(shuffle, 5))).toEqual(["#22 count 2 @0"]);
  expect(run.drain()).toEqual(["finish 0"]);
});

test("recovery goes back through as many stages as it must", () => {
  const run = new Harness(wide);
  const first = shuffled(source(2), 2);
  const second = shuffled(first, 1);
  run.submit(counting(second));
  run.drain();
  expect(run.submit(counting(second))).toEqual(["#5 count 0 @0"]);
  expect(run.end(5, lost(second, 1))).toEqual(["#6 map 1 @0"]);
  expect(run.end(6, lost(first, 0))).toEqual(["#7 map 0 @0"]);
  expect(run.drain()).toEqual(["#8 map 1 @0", "#9 count 0 @0", "finish 1"]);
});

test("a map output that comes back different reruns the readers of the old one", () => {
  const run = new Harness(wide);
  const shuffle = shuffled(source(1), 2);
  run.submit(counting(shuffle));
  run.succeed(0);
  run.succeed(1);
  run.end(2, lost(shuffle, 0));
  expect(run.succeed(3, { checksum: 1 })).toEqual(["#4 count 1 @0"]);
  expect(run.drain()).toEqual(["#5 count 0 @0", "finish 0"]);
});

test("it also reruns what read the old one through another shuffle", () => {
  const run = new Harness(wide);
  const shuffle = shuffled(source(1), 1);
  run.submit(counting(narrow({ kind: "concat", type: "union" }, shuffle, shuffled(shuffle, 1))));
  expect(run.succeed(0)).toEqual(["#1 count 0 @0", "#2 map 0 @0"]);
  expect([...run.succeed(2), ...run.succeed(3)]).toEqual(["#3 count 1 @0"]);
  run.end(1, lost(shuffle, 0));
  run.succeed(4, { checksum: 1 });
  expect(run.drain()).toEqual(["#6 map 0 @0", "#7 count 1 @0", "finish 0"]);
});

test("it fails a request whose earlier results the program already has", () => {
  const run = new Harness(wide);
  const shuffle = shuffled(source(1), 2);
  const stage = counting(shuffle);
  run.submit(stage, [0]);
  run.drain();
  run.submit(stage, [1]);
  run.end(2, lost(shuffle, 0));
  expect(run.succeed(3, { checksum: 1 })).toEqual(["fail 1 TASK_FAILED"]);
  expect(run.scheduler.isIdle).toBe(true);
});

test("a continued task starts over when the random block that it was reading is lost", () => {
  const run = new Harness();
  const node = persisted(mapStep(source(1), { isRandom: true }));
  run.submit(counting(node));
  run.drain();
  run.submit(counting(node));
  run.succeed(1, { resumeAt: { node: node.id, records: 5 } });
  run.end(2, { status: "inputMissing", missing: [{ kind: "block", node: node.id, partition: 0, id: "0" }] });
  expect(run.launches.slice(2).map(({ tasks }) => tasks[0].continuation?.from.records)).toEqual([5, undefined]);
});

test("two actions share a map stage, and one goes on at once when the other is cancelled", () => {
  const run = new Harness(wide);
  const shuffle = shuffled(source(2), 1);
  run.submit(counting(shuffle));
  expect(run.submit(counting(shuffle))).toEqual([]);
  run.succeed(0);
  expect(run.send({ type: "cancel", request: 0 })).toEqual(["abort #1", "#2 map 1 @0"]);
  expect(run.drain()).toEqual(["#3 count 0 @0", "finish 1"]);
});

test("two requests for one stage run each partition once", () => {
  const run = new Harness();
  const stage = counting(source(2));
  run.submit(stage, [0]);
  run.submit(stage, [1]);
  expect(run.drain()).toEqual(["finish 0", "finish 1"]);
});

test("a task that can never go on from its first piece fails", () => {
  const run = new Harness();
  run.submit(counting(source(1)));
  for (let launch = 0; launch < 12; launch++) run.succeed(launch, { resumeAt: { node: -1, records: 5 } });
  expect(run.succeed(12, { resumeAt: { node: -1, records: 5 } })).toEqual(["fail 0 TOO_LARGE"]);
});
