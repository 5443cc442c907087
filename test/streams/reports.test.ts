import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { newProject } from "../cli/commands.ts";

const PROGRAM = `
import { mkdirSync, writeFileSync } from "node:fs";
import { createContext } from "hibana";
const sc = await createContext({ parallelism: 1, env: { TOKEN: "s3cr3t-token" } });
const pass = () => sc.stream({ dir: "stream", input: "in", maxFiles: 1 }, async (batch) => {
  if (batch.id === 3) throw new Error("bad s3cr3t-token");
  const triples = sc.textFile(batch.files).map((line) => ["k", Number(line), 1]);
  batch.reduceByWindow("minutes", triples, (a, b) => a + b, { size: "1m", lateness: 0 });
});
mkdirSync("in");
writeFileSync("in/a", "0");
writeFileSync("in/b", "120000");
await pass();
writeFileSync("in/c", "1");
writeFileSync("in/d", "2");
await pass().catch(() => {});
await sc.writeReport("report.html");
await sc.stop();`;

const LONG_PROGRAM = `
import { mkdirSync, writeFileSync } from "node:fs";
import { createContext } from "hibana";
const sc = await createContext({ parallelism: 1 });
mkdirSync("in");
for (let n = 0; n < 160; n++) writeFileSync("in/" + n, "x");
await sc.emptyRdd().collect();
await sc.stream({ dir: "stream", input: "in", maxFiles: 1 }, () => sc.emptyRdd().count());
console.log(sc.jobs.length, sc.jobs[0].action);
await sc.stop();`;

function recordIn(cwd: string) {
  const [name] = readdirSync(`${cwd}/.hibana/runs`);
  return JSON.parse(readFileSync(`${cwd}/.hibana/runs/${name}`, "utf8"));
}

test("progress, the record, the report and the stream command show batches, backlog, state and late records", async () => {
  const { cwd, hibana } = newProject({ "job.mjs": PROGRAM });
  const { stderr } = await hibana("run", "job.mjs", "--progress", "lines");
  const lines = stderr.split("\n").filter((line) => line.startsWith("[hibana] stream"));
  expect(lines).toEqual([
    expect.stringMatching(/batch 0 committed: 1 file \(1 B\), .*, backlog 1 file \(6 B\), state "minutes" 1 key/),
    expect.stringMatching(/batch 1 committed: .*backlog 0 files.*watermark 1970-01-01T00:02:00Z\)$/),
    expect.stringMatching(/batch 2 committed: .*, 1 late record$/),
    expect.stringMatching(/batch 3 failed: 1 file/),
  ]);

  const [stream] = recordIn(cwd).streams;
  expect(stream.totals).toEqual({ batches: 3, files: 3, bytes: 8, lateRecords: 1 });
  expect(stream.batches[3]).toMatchObject({ status: "failed", error: "bad [env.TOKEN]" });
  expect(readFileSync(`${cwd}/report.html`, "utf8")).toContain('"watermarkMs":120000');

  const { stdout } = await hibana("stream", "stream");
  expect(stdout).toMatch(/^Processed +3 files in 3 batches$/m);
  expect(stdout).toMatch(/^Late records +1$/m);
  expect(stdout).toMatch(/^Not committed +batch 3, of 1 file, starting with .*in.d$/m);
  expect(stdout).toMatch(/^State +minutes \(reduceByWindow\): 1 key, .*, watermark 1970-01-01T00:02:00Z$/m);
  const json = JSON.parse((await hibana("stream", "stream", "--json")).stdout);
  expect(json).toMatchObject({ batches: 3, openBatch: { id: 3 }, states: [{ name: "minutes", keys: 1 }] });
  expect(await hibana("stream", "none")).toMatchObject({ status: 1, stderr: expect.stringContaining("no stream in") });
});

test("a long stream keeps only its last batches' jobs, and the context's other jobs", async () => {
  const { cwd, hibana } = newProject({ "job.mjs": LONG_PROGRAM });
  expect((await hibana("run", "job.mjs")).stdout).toBe("51 collect\n");
  const { jobs, streams } = recordIn(cwd);
  expect([jobs.length, streams[0].batches.length, streams[0].totals.batches]).toEqual([61, 50, 160]);
  expect(readdirSync(`${cwd}/stream`, { recursive: true }).length).toBeLessThan(10);
});
