import { describe, expect, test } from "vitest";
import { mapStep, source } from "../simulation/nodes.ts";
import { corrupt, counting, Harness, pooled, reset, threw, throttled, timedOut } from "./harness.ts";

describe("retries", () => {
  test("a failed task runs on another lane, until its attempts are used up", () => {
    const run = new Harness();
    expect(run.submit(counting(source(1)))).toEqual(["#0 count 0 @0"]);
    expect(run.end(0, threw)).toEqual(["#1 count 0 @1"]);
    expect(run.end(1, threw)).toEqual(["#2 count 0 @0"]);
    expect(run.end(2, threw)).toEqual(["fail 0 TASK_FAILED"]);
    expect(run.launches.map(({ tasks }) => tasks[0].attempt)).toEqual([0, 1, 2]);
    expect(run.scheduler.isIdle).toBe(true);
  });

  test.each([
    [corrupt, "CORRUPT"],
    [timedOut, "TOO_LARGE"],
  ])("what would only happen again fails at once, and aborts the other tasks", (outcome, code) => {
    const run = new Harness();
    run.submit(counting(source(3)));
    expect(run.end(0, outcome)).toEqual(["abort #1", `fail 0 ${code}`]);
    expect(run.succeed(1)).toEqual([]);
    expect(run.committedTasks).toEqual([]);
  });

  test("the platform's failures back off, and have more attempts than the task's own", () => {
    const run = new Harness({ ...pooled, maxAttempts: 2 });
    run.submit(counting(source(1)));
    for (const [launch, backoffMs] of [50, 100, 200, 400].entries()) {
      expect([...run.end(launch, reset), ...run.after(backoffMs - 1)]).toEqual([]);
      expect(run.after(1)).toEqual([`#${launch + 1} count 0 @0`]);
    }
    expect(run.end(4, reset)).toEqual(["fail 0 TASK_FAILED"]);
  });
});

describe("throttling", () => {
  /** Runs tasks of `taskMs` on a platform that refuses what is over its limit. */
  function runAgainstLimit(tasks: number, taskMs: number, limitAt: (nowMs: number) => number) {
    const run = new Harness({ ...pooled, parallelism: 200, maxAttempts: 1, speculation: false });
    const endsAtMs = new Map<number, number>();
    const commands = run.submit(counting(source(tasks)));
    let mostAtOnce = 0;
    while (!run.scheduler.isIdle) {
      for (const launch of [...run.running].filter((each) => !endsAtMs.has(each))) {
        if (endsAtMs.size < limitAt(run.nowMs)) endsAtMs.set(launch, run.nowMs + taskMs);
        else commands.push(...run.end(launch, throttled));
      }
      mostAtOnce = Math.max(mostAtOnce, endsAtMs.size);
      commands.push(...run.after(50));
      for (const [launch, atMs] of endsAtMs) {
        if (atMs <= run.nowMs && endsAtMs.delete(launch)) commands.push(...run.succeed(launch));
      }
    }
    return { last: commands.at(-1), virtualMs: run.nowMs, refusals: run.launches.length - tasks, mostAtOnce };
  }

  test("a refusal uses no attempt", () => {
    const run = new Harness({ maxAttempts: 1 });
    run.submit(counting(source(1)));
    expect(run.end(0, throttled)).toEqual([]);
    expect(run.after(100)).toEqual(["#1 count 0 @0"]);
    expect(run.launches[1].tasks[0].attempt).toBe(0);
  });

  test("200 tasks against a limit of 10 keep all 10 busy, for few refusals after the first burst", () => {
    const { last, virtualMs, refusals } = runAgainstLimit(200, 50, () => 10);
    expect({ last, virtualMs }).toEqual({ last: "finish 0", virtualMs: 20 * 50 });
    expect(refusals).toBeLessThanOrEqual(190 + 200 / 4);
  });

  test("the window opens again when the limit rises, though no task has ended", () => {
    const { mostAtOnce, virtualMs } = runAgainstLimit(200, 60_000, (nowMs) => (nowMs < 3000 ? 10 : 1000));
    expect(mostAtOnce).toBe(200);
    expect(virtualMs).toBeLessThan(75_000);
  });

  test("a platform that refuses everything fails the request after two minutes", () => {
    const { last, virtualMs } = runAgainstLimit(3, 50, () => 0);
    expect(last).toBe("fail 0 DEPLOYMENT");
    expect(Math.floor(virtualMs / 10_000)).toBe(12);
  });

  test("refusals beside one long task are not starvation", () => {
    expect(runAgainstLimit(2, 200_000, (nowMs) => (nowMs < 500 ? 0 : 1)).last).toBe("finish 0");
  });
});

describe("limits", () => {
  test("the budget counts work in flight", () => {
    const run = new Harness({ maxCostUsd: 10, usdPerInvocationSecond: 1 });
    run.submit(counting(source(3)));
    expect(run.after(5000)).toEqual([]);
    expect(run.after(100)).toEqual(["abort #0", "abort #1", "fail 0 BUDGET"]);
  });

  test("nothing is launched once the money is spent", () => {
    const run = new Harness({ maxCostUsd: 1, usdPerInvocation: 0.5 });
    run.send({ type: "spent", usd: 0.6 });
    expect(run.submit(counting(source(1)))).toEqual(["fail 0 BUDGET"]);
  });

  test("maxTasks caps its own stage, and counts an aborted launch until it ends", () => {
    const run = new Harness({ parallelism: 4 });
    const stage = counting(mapStep(source(2), { maxTasks: 1 }));
    expect(run.submit(stage)).toEqual(["#0 count 0 @0"]);
    expect(run.submit(counting(source(2)))).toHaveLength(2);
    expect(run.send({ type: "cancel", request: 0 })).toEqual(["abort #0"]);
    expect(run.submit(stage)).toEqual([]);
    expect(run.end(0, reset)).toEqual(["#3 count 0 @0"]);
  });

  test("a later action gets its share of the lanes", () => {
    const run = new Harness();
    run.submit(counting(source(10)));
    run.submit(counting(source(10)));
    run.succeed(0);
    run.succeed(1);
    expect(run.launches.map(({ request }) => request)).toEqual([0, 0, 1, 0]);
  });
});
