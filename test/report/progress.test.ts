import xterm from "@xterm/headless";
import fc from "fast-check";
import { expect, test } from "vitest";
import { formatBytes, formatCount, formatDuration, formatUsd } from "../../src/report/page/amounts.js";
import { barFrame } from "../../src/report/progress/bar-frame.ts";
import { runProgram } from "./programs.ts";
import { job, operator, stage } from "./records.ts";

const SCREEN = { columns: 80, rows: 24, colors: false };

/** Both streams become one terminal, whose bytes come out on stderr. `drawn()` waits for the next frame. */
const ON_TERMINAL = `
  const write = process.stderr.write.bind(process.stderr);
  let onFrame = () => {};
  for (const stream of [process.stdout, process.stderr]) {
    Object.assign(stream, { isTTY: true, columns: 60, rows: 8 });
    stream.write = (text) => (String(text).includes("\\x1b7") && onFrame(), write(text));
  }
  const drawn = () => new Promise((resolve) => (onFrame = resolve));
  const fs = await import("node:fs");
  const sc = await createContext({ parallelism: 1 });
  const go = process.cwd() + "/go";
  const waiting = sc.range(0, 1, 1, 1).setName("名前".repeat(30)).map(async () => {
    while (!process.getBuiltinModule("fs").existsSync(go)) await new Promise((resolve) => setTimeout(resolve, 20));
    console.log("from a worker");
  });`;

async function screenAfter(output: string) {
  const terminal = new xterm.Terminal({ cols: 60, rows: 8, convertEol: true, allowProposedApi: true });
  await new Promise<void>((resolve) => terminal.write(output, resolve));
  const { active } = terminal.buffer;
  const lines = Array.from({ length: active.length }, (_, row) => active.getLine(row)?.translateToString(true));
  return lines.join("\n").trimEnd().split("\n");
}

test("bars leave the program's and the workers' output whole, half lines too", async () => {
  const { stderr } = runProgram(`${ON_TERMINAL}
    process.stdout.write("half");
    const done = waiting.count();
    await drawn();
    console.log(" a line");
    for (let line = 0; line < 8; line++) await drawn().then(() => console.error("line " + line));
    await drawn();
    write("\\0");
    fs.writeFileSync(go, "");
    await done;`);
  const printed = ["half a line", ...Array.from({ length: 8 }, (_, line) => `line ${line}`)];
  expect(await screenAfter(stderr.split("\0")[0])).toEqual([
    ...printed,
    "",
    expect.stringMatching(/0 tasks on local: job 0 count at job.mjs:\d+$/),
    expect.stringMatching(/^─+ 0\/1 \+1 +stage \d+ count "名前/),
  ]);
  const [summary, ...rest] = (await screenAfter(stderr)).slice(printed.length + 1);
  expect((await screenAfter(stderr)).slice(0, printed.length + 1)).toEqual([...printed, "from a worker"]);
  expect(summary + rest.join("")).toMatch(/^job 0 count at job.mjs:\d+ succeeded: .*, 1 task on local$/);
});

test("an exit in the middle of a job takes the bars away", async () => {
  const { stderr } = runProgram(
    `${ON_TERMINAL} console.log("only this"); waiting.count(); await drawn(); process.exit();`,
  );
  expect(await screenAfter(stderr)).toEqual(["only this"]);
});

test("short jobs draw nothing, and the program ends by itself", () => {
  const { stderr, status } = runProgram(`${ON_TERMINAL}
    Date.now = () => 0;
    for (let round = 0; round < 50; round++) await sc.range(0, 9).count();`);
  expect([status, stderr]).toEqual([0, ""]);
});

test.each([
  [`"lines"`, "", true],
  ["true", "", true],
  ["undefined", "lines", true],
  ["undefined", "", false],
  ["false", "lines", false],
])("with no terminal, progress: %s and HIBANA_PROGRESS=%s", (option, HIBANA_PROGRESS, prints) => {
  const source = `const sc = await createContext({ parallelism: 1, progress: ${option} });
    await sc.range(0, 9, 1, 2).setName("a\\x1b[2J\\n%s").count();`;
  const { stdout, stderr } = runProgram(source, { HIBANA_PROGRESS });
  const lines = [
    "[hibana] job 0 count at job.mjs:2 started on local",
    '[hibana] job 0 stage 0 count "a\\u001b[2J\\u000a%s" job.mjs:2 started: 2 partitions',
    '[hibana] job 0 stage 0 count "a\\u001b[2J\\u000a%s" job.mjs:2 done: 2 tasks',
    expect.stringMatching(/^\[hibana\] job 0 count at job.mjs:2 succeeded: .+s, 2 tasks on local$/),
  ];
  expect(stdout).toBe("");
  expect(stderr.split("\n")).toEqual([...(prints ? lines : []), ""]);
});

test("a frame shows spend on Lambda, and running stages before finished ones", () => {
  const stages = Array.from({ length: 300 }, (_, id) => stage({ id }));
  stages[5] = stage({ id: 5, name: "join", partitions: 4000, tasksRun: 1000, tasksRunning: 900 });
  const lines = barFrame([job({ backend: "lambda", costUsd: 0.0123, stages })], { ...SCREEN, columns: 100 });
  expect(lines).toHaveLength(10);
  expect(lines[0]).toBe("$0.012, 10 ms, 1,299 tasks on lambda: job 0 count at job.ts:2 (291 more stages)");
  expect(lines[1]).toBe(`${"━".repeat(6)}${"─".repeat(18)} 1,000/4,000 +900 stage 5 join`);
});

test("a frame fits any screen, and holds no control character", () => {
  const [size, name] = [fc.integer({ min: 1, max: 60 }), fc.string({ unit: "binary-ascii" })];
  const fits = fc.property(size, size, size, size, name, (columns, rows, jobCount, stageCount, name) => {
    const stages = Array.from({ length: stageCount }, () => stage({ operators: [operator("map", { name })] }));
    const lines = barFrame(Array(jobCount).fill(job({ stages, site: name })), { ...SCREEN, columns, rows });
    expect(lines.length).toBeLessThanOrEqual(Math.min(10, rows));
    for (const line of lines) expect(line.length).toBeLessThanOrEqual(columns);
    expect(lines.join("")).not.toMatch(/\p{Cc}/u);
  });
  fc.assert(fits, { seed: 1 });
});

test("amounts read well at the edges of their units", () => {
  expect([0, 999, 1234567].map(formatCount)).toEqual(["0", "999", "1,234,567"]);
  expect([0, 1023, 1536, 2 ** 30].map(formatBytes)).toEqual(["0 B", "1,023 B", "1.5 KB", "1.0 GB"]);
  expect([0.25, 999.7, 59_990, 3_660_000].map(formatDuration)).toEqual(["0.3 ms", "1.0 s", "1 min 0 s", "1 h 1 min"]);
  expect([0, 0.0000123, 0.5, 12.345].map(formatUsd)).toEqual(["$0.00", "$0.000012", "$0.50", "$12.35"]);
});
