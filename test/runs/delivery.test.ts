import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { deliver } from "../../src/runs/delivery.ts";
import { checkJobOptions, encodeJob, type Job, newRunId, sha256 } from "../../src/runs/job.ts";
import { MAX_OUTPUT_CHARACTERS, readOutput } from "../../src/runs/output.ts";
import type { Launch } from "../../src/runs/program-process.ts";
import { QUEUE_LIMIT_MS, RunStore, SILENCE_LIMIT_MS } from "../../src/runs/run-store.ts";
import { DiskStore } from "../../src/storage/disk-store.ts";
import { newFolder } from "../support/contexts.ts";

afterEach(() => void vi.useRealTimers());

async function outputOf(runs: RunStore, id: string) {
  let all = "";
  for await (const [, text] of readOutput(runs, id, new Set())) all += text;
  return all;
}

/** A deployment on disk, whose programs end when the test says so. */
async function deployment(options: Partial<Job> = {}) {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval", "Date"] });
  const [store, folder] = [new DiskStore(), newFolder()];
  const clock = { aheadMs: 0 };
  const runs = new RunStore(store, folder, () => vi.getRealSystemTime() + clock.aheadMs);
  const [url, lease] = [join(folder, "program"), join(folder, "leases", "0123456789abcdef")];
  for (const each of [url, lease]) await store.write(each, Buffer.from("code"));
  const job = { ...checkJobOptions({}), program: { name: "job.mjs", url, sha256: sha256("code") }, ...options };
  const started: (Launch & { end(status: number | NodeJS.Signals): void })[] = [];
  const failures: string[] = [];
  const status = { costUsd: 0, leases: [lease, url] };
  const id = newRunId();

  const send = (which: { runId: string } | { tickTime: string } = { runId: id }) =>
    deliver(
      { version: 1, job: encodeJob(job), ...which },
      {
        runs,
        deadline: Date.now() + 60_000,
        usdPerMs: 0,
        readSecret: async () => '{"password":"hunter2"}',
        countFailure: (run) => failures.push(run.id),
        async start(launch) {
          let end: (status: number | NodeJS.Signals) => void = () => {};
          const ended = new Promise<number | NodeJS.Signals>((resolve) => (end = resolve));
          started.push({ ...launch, end });
          return { ended, kill: end, status: () => status, reports: async () => [], remove: async () => {} };
        },
      },
    );
  const program = (index: number) => vi.waitUntil(() => started[index], { timeout: 30_000, interval: 5 });
  return {
    store,
    runs,
    clock,
    url,
    lease,
    job,
    started,
    failures,
    status,
    id,
    send,
    program,
    run: () => runs.find(id),
  };
}

test("an event that is delivered again, at once or later, runs once", async () => {
  const { send, program, started, run, failures, id } = await deployment();
  const deliveries = [send(), send(), send()];
  (await program(0)).end(3);
  await Promise.all(deliveries);
  await send();
  expect([started.length, failures]).toEqual([1, [id]]);
  expect(await run()).toMatchObject({ status: "failed", exitStatus: 3, attempts: 1 });
});

test("a failed run asks for another delivery only while it has retries", async () => {
  const { send, program, run, failures, id } = await deployment({ retries: 1 });
  const first = send();
  (await program(0)).end(1);
  await expect(first).rejects.toThrow("to be retried");
  expect([(await run())?.status, failures]).toEqual(["queued", []]);
  const second = send();
  (await program(1)).end("SIGKILL");
  await second;
  expect(await run()).toMatchObject({
    status: "failed",
    attempts: 2,
    cause: expect.stringContaining("--driver-memory"),
  });
  expect(failures).toEqual([id]);
});

test("the next delivery ends a run whose function died, and deletes its leases alone", async () => {
  const { runs, store, job, id, clock, send, run, failures, lease, url, started } = await deployment();
  await runs.create(id, job);
  await runs.claim(id, 1, { owner: "dead", startedAt: Date.now(), costUsd: 2, leases: [lease, url] });
  expect(await run()).toMatchObject({ status: "running" });
  clock.aheadMs = SILENCE_LIMIT_MS + 1000;
  await send();
  expect(await run()).toMatchObject({ status: "failed", costUsd: 2, cause: expect.stringContaining("died") });
  expect([await store.stat(lease), await store.stat(url)]).toEqual([undefined, expect.anything()]);
  expect([started, failures]).toEqual([[], [id]]);
});

test.each(["cancelled", "failed"])("a run that was %s while it was queued never starts", async (status) => {
  const { runs, job, id, clock, send, run, started } = await deployment({ retries: 2 });
  await runs.create(id, job);
  if (status === "cancelled") await runs.cancel(id);
  else clock.aheadMs = QUEUE_LIMIT_MS + 1000;
  await send();
  expect([(await run())?.status, started]).toEqual([status, []]);
});

type Deployment = Awaited<ReturnType<typeof deployment>>;
test.each<[string, (it: Deployment) => unknown, object]>([
  ["is cancelled", ({ runs, id }) => runs.cancel(id), { status: "cancelled" }],
  ["was taken for dead", ({ runs, id }) => runs.end(id, 1, { status: "failed", cause: "x" }), { cause: "x" }],
  [
    "costs too much",
    ({ status }) => (status.costUsd = 11),
    { costUsd: 11, cause: expect.stringContaining("--max-cost") },
  ],
  [
    "is out of time",
    () => vi.setSystemTime(Date.now() + 41_000),
    { cause: expect.stringContaining("timed out after 40 s") },
  ],
])("a run that %s is stopped, with its workers", async (_, happen, expected) => {
  const it = await deployment();
  const delivery = it.send();
  await it.program(0);
  await happen(it);
  vi.advanceTimersByTime(1000);
  await delivery;
  expect(await it.run()).toMatchObject(expected);
  expect(await it.store.stat(it.lease)).toBeUndefined();
});

test("a tick is skipped while the schedule's last run goes", async () => {
  const { send, program, runs } = await deployment({ schedule: "often" });
  const tick = (minute: number) => send({ tickTime: `2026-03-01T00:0${minute}:00Z` });
  const first = tick(0);
  await program(0);
  await tick(0);
  await tick(1);
  (await program(0)).end(0);
  await first;
  const third = tick(2);
  (await program(1)).end(0);
  await third;
  const all = await Promise.all((await runs.ids()).map((id) => runs.find(id)));
  expect(all.map((run) => run?.status)).toEqual(["succeeded", "skipped", "succeeded"]);
  expect(all[1]?.cause).toBe(`Run ${all[2]?.id} was still going.`);
});

test("a program that was changed in the bucket does not run", async () => {
  const { store, url, send, run, started } = await deployment();
  await store.write(url, Buffer.from("other code"));
  await send();
  expect([(await run())?.cause, started]).toEqual([expect.stringContaining("not the program that was packed"), []]);
});

test("a secret reaches the program, and is hidden in its output however that is cut", async () => {
  const { send, program, runs, id } = await deployment({ secrets: { DB: "arn" } });
  const delivery = send();
  const { variables, onOutput, end } = await program(0);
  for (const character of `a ${variables.DB} b hunter2 c hunt`) onOutput("stdout", character);
  end(0);
  await delivery;
  expect([variables.DB, await outputOf(runs, id)]).toEqual(['{"password":"hunter2"}', "a *** b *** c hunt"]);
});

test("endless output is cut off", async () => {
  const { send, program, runs, id } = await deployment();
  const delivery = send();
  const { onOutput, end } = await program(0);
  for (let quarter = 0; quarter < 8; quarter++) onOutput("stdout", "x".repeat(MAX_OUTPUT_CHARACTERS / 4));
  end(0);
  await delivery;
  const output = await outputOf(runs, id);
  expect(output.length).toBeLessThan(1.3 * MAX_OUTPUT_CHARACTERS);
  expect(output.slice(-30)).toContain("the rest is dropped");
});

test("a record of version 1 opens", async () => {
  const runs = new RunStore(new DiskStore(), join(import.meta.dirname, "fixtures/v1"), Date.now);
  const [id] = await runs.ids();
  const totals = { attempts: 2, durationMs: 7000, costUsd: 0.75 };
  expect(await runs.find(id)).toMatchObject({ schedule: "nightly", args: ["a"], status: "succeeded", ...totals });
  expect(await outputOf(runs, id)).toBe("done\n");
});
