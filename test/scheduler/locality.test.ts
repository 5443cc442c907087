import { describe, expect, test } from "vitest";
import type { StorageLevel } from "../../src/plan/persistence.ts";
import { copyStageOf } from "../../src/plan/stage.ts";
import { mapStep, narrow, source } from "../simulation/nodes.ts";
import { BLOCK_BYTES, counting, Harness, persisted, pooled, shuffled, threw } from "./harness.ts";

const readsBlock = (run: Harness, launch: number) => run.launches[launch].tasks[0].recipes.some(({ stored }) => stored);

describe("delay scheduling", () => {
  /** Lane 0 holds the node's block and is busy with launch 1. A task that reads the block is waiting. */
  function withBusyHolder(level: StorageLevel, isRandom = false) {
    const run = new Harness();
    const node = persisted(mapStep(source(1), { isRandom }), level);
    run.submit(counting(node));
    run.drain();
    run.submit(counting(source(1)));
    expect(run.submit(counting(node))).toEqual([]);
    return run;
  }

  test("a task waits for the lane that holds its block", () => {
    const run = withBusyHolder("MEMORY_ONLY");
    expect(run.after(2900)).toEqual([]);
    expect(run.succeed(1)).toEqual(["finish 1", "#2 count 0 @0"]);
    expect(readsBlock(run, 2)).toBe(true);
  });

  test.each([
    ["MEMORY_ONLY", 3000, false],
    ["MEMORY_ONLY_2", 300, true],
  ] as const)("at %s it goes elsewhere after %d ms", (level, patienceMs, reads) => {
    const run = withBusyHolder(level);
    expect(run.after(patienceMs - 1)).toEqual([]);
    expect(run.after(1)).toEqual(["#2 count 0 @1"]);
    expect(readsBlock(run, 2)).toBe(reads);
  });

  test("a random block is never computed again to save a wait", () => {
    const run = withBusyHolder("MEMORY_ONLY", true);
    expect(run.after(60_000)).toEqual([]);
    expect(run.succeed(1)).toEqual(["finish 1", "#2 count 0 @0"]);
  });

  test("a block that appears while its reader is queued is waited for too", () => {
    const run = new Harness();
    const node = persisted(source(1));
    run.submit(counting(node));
    run.submit(counting(source(2)), [1]);
    run.submit(counting(source(1)));
    run.submit(counting(node));
    expect(run.succeed(0)).toEqual(["finish 0", "#2 count 0 @0"]);
    expect(run.succeed(1)).toEqual(["finish 1"]);
  });

  test("a task with nothing stored takes any free lane", () => {
    const run = new Harness();
    expect(run.submit(counting(source(4)), [0, 2])).toEqual(["#0 count 0 @0", "#1 count 2 @1"]);
  });

  test("pooled lanes take turns", () => {
    const run = new Harness({ ...pooled, lanes: 2, parallelism: 3 });
    expect(run.submit(counting(source(8)))).toEqual(["#0 count 0 @0", "#1 count 1 @1", "#2 count 2 @0"]);
  });
});

describe("persisted blocks", () => {
  test("two readers of a random block do not both compute it", () => {
    const run = new Harness();
    const node = persisted(mapStep(source(1), { isRandom: true }));
    expect(run.submit(counting(narrow({ kind: "concat", type: "union" }, node, node)))).toEqual(["#0 count 0 @0"]);
    expect(run.succeed(0)).toEqual(["#1 count 1 @0"]);
    expect(readsBlock(run, 1)).toBe(true);
  });

  /** Launch 2 is copying lane 1's block for a task that needs lane 0's as well. */
  function withTwoHolders() {
    const run = new Harness();
    const node = persisted(source(2));
    run.submit(counting(node));
    run.drain();
    const both = narrow({ kind: "concat", type: "coalesce", atMost: 1 }, node);
    expect(run.submit(counting(both))).toEqual(["#2 copy 1 @1"]);
    return { run, node };
  }

  test("a block on a second lane goes through the store", () => {
    expect(withTwoHolders().run.drain()).toEqual(["#3 count 0 @0", "finish 1"]);
  });

  test("a node that is unpersisted during the copy is computed", () => {
    const { run, node } = withTwoHolders();
    run.send({ type: "unpersisted", dataset: node.dataset });
    expect(run.drain()).toEqual(["#3 count 0 @0", "finish 1"]);
    expect(readsBlock(run, 3)).toBe(false);
  });

  test("a late miss does not forget a copy that was made since", () => {
    const run = new Harness(pooled);
    const node = persisted(source(1));
    run.submit(counting(node));
    run.drain();
    run.submit(counting(node));
    run.submit(copyStageOf(node));
    run.succeed(2);
    run.end(1, { status: "inputMissing", missing: [{ kind: "block", node: node.id, partition: 0, id: "0" }] });
    expect(run.launches[3].tasks[0].recipes[0].stored?.copy?.url).toBe("copy-2");
  });
});

describe("shared invocations", () => {
  test.each([
    [5, {}, "#3 count 3,5,7,9 @1"],
    [50, {}, "#3 count 3 @1"],
    [5, { isRandom: true }, "#3 count 3 @1"],
    [5, { maxTasks: 2 }, "#3 count 3 @1"],
  ])("tasks of %d ms with %o share one only if they are quick and make no calls", (taskMs, traits, command) => {
    const run = new Harness();
    run.submit(counting(mapStep(source(100), traits)));
    run.after(taskMs);
    expect([...run.succeed(0), ...run.succeed(1)]).toEqual(["#2 count 2 @0", command]);
  });

  test("the last quick tasks go one by one", () => {
    const run = new Harness();
    run.submit(counting(source(1000)));
    run.drain();
    const sizes = run.launches.map(({ tasks }) => tasks.length);
    expect(Math.max(...sizes)).toBe(64);
    expect(sizes.slice(-8)).toEqual(Array(8).fill(1));
  });

  function afterTheMap() {
    const run = new Harness({ ...pooled, parallelism: 8, sharedInvocationBytes: 3 * BLOCK_BYTES });
    run.submit(counting(shuffled(source(1), 5)));
    expect(run.succeed(0)).toEqual(["#1 count 0,1,2 @0", "#2 count 3,4 @0"]);
    return run;
  }

  test("each task is committed or retried by itself", () => {
    const run = afterTheMap();
    const [success] = run.successesOf(1);
    expect(run.end(1, success, threw, success)).toEqual(["#3 count 1 @0"]);
    expect(run.drain()).toEqual(["finish 0"]);
  });

  test("deferred tasks get an invocation each, and use no attempt", () => {
    const run = afterTheMap();
    const [success] = run.successesOf(1);
    const deferred = { status: "deferred" } as const;
    expect(run.end(1, success, deferred, deferred)).toEqual(["#3 count 1 @0", "#4 count 2 @0"]);
    expect(run.launches[4].tasks[0].attempt).toBe(0);
  });
});
