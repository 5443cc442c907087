import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { renderReport } from "../../src/report/html-report.ts";
import { readRunRecord } from "../../src/report/run-record.ts";
import { newContext, newFolder } from "../support/contexts.ts";
import { runProgram } from "./programs.ts";
import { job, run } from "./records.ts";

const START = "const sc = await createContext({ parallelism: 1 });";

async function recordOf(source: string) {
  const folder = join(runProgram(source, { HIBANA_RUN_DIR: "runs" }).folder, "runs");
  const names = readdirSync(folder);
  expect(names).toEqual([expect.stringMatching(/^\d{4}-\d\d-\d\dT[\d-]+Z-[0-9a-f]+\.json$/)]);
  return readRunRecord(join(folder, names[0]));
}

test("nothing is written unasked", () => {
  const { folder, status } = runProgram(`${START} await sc.range(0, 9).count();`);
  expect([status, readdirSync(folder)]).toEqual([0, ["job.mjs"]]);
});

test("a job that fails the program is recorded, without env or captured values", async () => {
  const record = await recordOf(`
    const sc = await createContext({ parallelism: 1, maxAttempts: 1, env: { TOKEN: "hunter2-secret" } });
    const captured = "a-captured-value";
    await sc.parallelize(["é-some-record"]).map((text) => text + captured).count();
    await sc.range(0, 1).foreach(() => { throw new Error("refused " + process.env.TOKEN); });`);
  expect(record.heading).toMatchObject({ program: "job.mjs", backend: "local", parallelism: 1 });
  expect(record.jobs.map(({ status }) => status)).toEqual(["succeeded", "failed"]);
  expect(record.jobs[1].stages[0].attempts[0].error).toBe("Error: refused [env.TOKEN]");
  expect(JSON.stringify(record)).not.toMatch(/hunter2|a-captured-value|some-record/);
});

test("process.exit in the middle of a job leaves that job in the record", async () => {
  const { jobs } = await recordOf(`${START}
    await sc.range(0, 9).count();
    sc.on("taskEnd", () => process.exit(3));
    await sc.range(0, 9, 1, 3).count();`);
  expect(jobs).toMatchObject([{ status: "succeeded" }, { status: "running", tasksRun: 1 }]);
});

test("a killed program leaves every job that had ended, oldest first", async () => {
  const { jobs } = await recordOf(`${START}
    await Promise.all(Array.from({ length: 30 }, (_, n) => sc.range(0, 99, 1, 30 - n).setName("名前").count()));
    process.kill(process.pid, "SIGKILL");`);
  expect(jobs.map(({ id, tasksRun }) => id + tasksRun)).toEqual(Array(30).fill(30));
});

test("a folder that cannot be written costs one warning, and not the job", () => {
  const source = `${START} console.log(await sc.range(0, 9).count(), await sc.range(0, 5).count());`;
  const { stdout, stderr } = runProgram(source, { HIBANA_RUN_DIR: "job.mjs/runs", NO_COLOR: "1" });
  expect(stdout).toBe("9 5\n");
  expect(stderr.match(/no longer kept/g)).toHaveLength(1);
});

test("a record of format 1 can be read", async () => {
  const { jobs } = await readRunRecord(new URL("fixtures/run-1.json", import.meta.url).pathname);
  expect(jobs.map(({ action, tasksRun }) => [action, tasksRun])).toEqual([["collect", 2]]);
});

test("a record of format 2 can be read", async () => {
  const { jobs } = await readRunRecord(new URL("fixtures/run-2.json", import.meta.url).pathname);
  expect(jobs[1].skippedStages).toMatchObject([{ id: 1, reason: "alreadyComputed" }]);
  expect(jobs[1].stages[0].attempts[9]).toMatchObject({ partition: 9, durationMs: 1597.252 });
});

test.each([
  ["{", /could not be read/],
  ["null", /not a run's record/],
  [JSON.stringify({ ...run([]), version: 3 }), /format version 3/],
  [JSON.stringify({ ...run([]), jobs: [null] }), /not a run's record/],
])("other files are refused: %#", async (text, message) => {
  const path = join(newFolder(), "run.json");
  writeFileSync(path, text);
  await expect(readRunRecord(path)).rejects.toThrow(message);
});

test("no text can end the element that holds the page's data", () => {
  const record = run([job({ error: "</script><!--<script>$& $1" })]);
  const [, data] = /id="record">([^<]*)<\/script>/.exec(renderReport(record)) ?? [];
  expect(JSON.parse(data)).toEqual(record);
});

test("writeReport makes its folder, works after stop, and refuses a URL", async () => {
  const sc = await newContext();
  await sc.range(0, 9).setName("nine numbers").count();
  await sc.stop();
  const path = join(newFolder(), "reports", "run.html");
  await sc.writeReport(path);
  expect(readFileSync(path, "utf8")).toContain("nine numbers");
  await expect(sc.writeReport("s3://bucket/run.html")).rejects.toThrow(/local file/);
});

test("listeners that throw or reject stop neither the job nor other listeners", async () => {
  const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  const sc = await newContext({ parallelism: 1 });
  const heard: string[] = [];
  for (const event of ["jobStart", "stageStart", "taskEnd", "jobEnd"] as const) {
    sc.on(event, () => {
      throw new Error("sync");
    });
    sc.on(event, () => Promise.reject(new Error("async")));
    sc.on(event, () => heard.push(event));
  }
  expect(await sc.range(0, 9, 1, 2).repartition(1).count()).toBe(9);
  expect(heard.join(" ")).toBe("jobStart stageStart taskEnd taskEnd stageStart taskEnd jobEnd");
  await vi.waitFor(() => expect(warn).toHaveBeenCalledTimes(8));
  expect(sc.jobs[0].stages.map(({ tasksRunning }) => tasksRunning)).toEqual([0, 0]);
  warn.mockRestore();
});
