// However a program ends, it leaves no process and no scratch file.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync } from "node:fs";
import { devNull } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { newFolder } from "../support/contexts.ts";
import { isRunning } from "./processes.ts";

/** With no region, so that S3 is refused before any request. */
const NO_AWS = {
  AWS_ENDPOINT_URL: "http://127.0.0.1:1",
  AWS_ACCESS_KEY_ID: "test",
  AWS_SECRET_ACCESS_KEY: "test",
  AWS_CONFIG_FILE: devNull,
  AWS_SHARED_CREDENTIALS_FILE: devNull,
  AWS_EC2_METADATA_DISABLED: "true",
};
const LOOPING_JOB = `sc.range(0, 2, 1, 2).foreach(() => { note(process.pid); for (;;); })`;
const SHUFFLE = `await sc.range(0, 40_000, 1, 2).map((x) => [x, x]).groupByKey(2).foreachPartition(() => note(process.pid));`;

function start(body: string, prelude = "") {
  const folder = newFolder();
  const [scratch, pidFolder] = [join(folder, "scratch"), join(folder, "pids")];
  for (const each of [scratch, pidFolder]) mkdirSync(each);
  const source = `
    import { spawn } from "node:child_process";
    import { readdirSync, writeFileSync } from "node:fs";
    import { createContext } from "hibana";
    const pidFolder = ${JSON.stringify(pidFolder)};
    const note = (pid) => writeFileSync(pidFolder + "/" + pid, "");
    const untilBusy = async () => {
      while (readdirSync(pidFolder).length < 2) await new Promise((done) => setTimeout(done, 20));
    };
    ${prelude}
    const sc = await createContext({ parallelism: 2 });
    ${body}`;
  const env = { PATH: process.env.PATH, TMPDIR: scratch, ...NO_AWS };
  const child = spawn(process.execPath, ["--input-type=module", "-e", source], { env });
  onTestFinished(() => void child.kill("SIGKILL"));
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
  const closed = once(child, "close");
  const pids = () => readdirSync(pidFolder).map(Number);

  async function ended() {
    const [status, signal] = await closed;
    await expect.poll(() => pids().filter(isRunning), { timeout: 60_000 }).toEqual([]);
    return { how: signal ?? status, output, scratch: readdirSync(scratch), noted: pids().length > 0 };
  }
  return {
    child,
    ended,
    pids,
    busy: (count = 2) => vi.waitUntil(() => pids().length >= count, { timeout: 120_000, interval: 10 }),
  };
}

test.each([
  ["forgets stop()", SHUFFLE, 0],
  ["throws", `${SHUFFLE} throw new Error("mine");`, 1],
  ["calls process.exit", `${SHUFFLE} process.exit(7);`, 7],
  ["calls process.exit during a job", `${LOOPING_JOB}; await untilBusy(); process.exit(7);`, 7],
  ["leaves a failed action unhandled", `${SHUFFLE} await sc.range(0, 4).map(() => null.x).count();`, 1],
  ["leaves an iterator open", `${SHUFFLE} await sc.range(0, 9999, 1, 4).toLocalIterator().next();`, 0],
])("a program that %s ends, and leaves nothing", async (_, body, how) => {
  expect(await start(body).ended()).toMatchObject({ how, scratch: [], noted: true });
});

test.each(["SIGINT", "SIGTERM", "SIGHUP"] as const)("%s ends a looping job, then the program", async (signal) => {
  const program = start(`await ${LOOPING_JOB};`);
  await program.busy();
  program.child.kill(signal);
  expect(await program.ended()).toMatchObject({ how: signal, output: "", scratch: [] });
});

test("a program with its own Ctrl-C listener loses its job, and goes on", async () => {
  const program = start(
    `console.log(await ${LOOPING_JOB}.catch((error) => error.code), await sc.range(0, 4).sum());`,
    `process.once("SIGINT", () => console.log("heard"));`,
  );
  await program.busy();
  program.child.kill("SIGINT");
  expect(await program.ended()).toMatchObject({ how: 0, output: "heard\nCANCELLED 6\n", scratch: [] });
});

test("a library that, like signal-exit, ends the program only when it listens alone does not block SIGTERM", async () => {
  const library = `
    process.on("SIGTERM", function listener() {
      if (process.listenerCount("SIGTERM") > 1) return;
      process.off("SIGTERM", listener).kill(process.pid, "SIGTERM");
    });`;
  const program = start(`await ${LOOPING_JOB};`, library);
  await program.busy();
  program.child.kill("SIGTERM");
  expect(await program.ended()).toMatchObject({ how: "SIGTERM", scratch: [] });
});

test.each([
  ["the driver and its worker", true, true],
  ["the driver", true, false],
  ["a worker", false, true],
])("a pause of %s does not count towards a task's time limit", async (_, pausesDriver, pausesWorker) => {
  const program = start(`
    const limited = await createContext({ parallelism: 1, taskTimeoutSeconds: 2, maxAttempts: 1, progress: false });
    console.log(await limited.range(0, 1).mapPartitions(async () => {
      note(process.pid);
      await new Promise((done) => setTimeout(done, 300));
      await new Promise((done) => setTimeout(done, 50));
      return [7];
    }).collect());`);
  await program.busy(1);
  const paused = [...(pausesDriver ? [program.child.pid as number] : []), ...(pausesWorker ? program.pids() : [])];
  for (const pid of paused) process.kill(pid, "SIGSTOP");
  await sleep(4500);
  for (const pid of paused) process.kill(pid, "SIGCONT");
  expect(await program.ended()).toMatchObject({ how: 0, output: "[ 7 ]\n" });
});

test("a loop that drops its RDDs frees their scratch data, with no flag set", async () => {
  const program = start(`
    const stored = () => readdirSync(process.env.TMPDIR, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
    const round = () => sc.range(0, 1).map(() => [1, "x".repeat(20_000)]).partitionBy(2).count();
    let rounds = 0;
    while (rounds < 40 || (rounds < 200 && stored().length >= rounds / 2)) rounds += await round();
    const { runInNewContext } = await import("node:vm");
    console.log(rounds < 200, runInNewContext("typeof gc"));`);
  expect(await program.ended()).toMatchObject({ how: 0, output: "true undefined\n" });
});

test("looping workers, and the programs that they started, die with a killed driver", async () => {
  const program = start(`await sc.range(0, 2, 1, 2).foreach(() => {
    note(process.pid);
    note(spawn("sleep", ["300"]).pid);
    for (;;);
  });`);
  await program.busy(4);
  program.child.kill("SIGKILL");
  expect(await program.ended()).toMatchObject({ how: "SIGKILL", noted: true });
});

test("a context that cannot start leaves no folder", async () => {
  const program = start(
    `await createContext({ workDir: "s3://bucket/work" }).catch((error) => console.log(error.code));`,
  );
  expect(await program.ended()).toMatchObject({ output: "BAD_ARGUMENT\n", scratch: [] });
});
