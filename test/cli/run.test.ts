import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { newProject, ROOT } from "./commands.ts";

const START = `import { createContext } from "hibana";\nconst sc = await createContext({ parallelism: 1 });\n`;

describe("usage", () => {
  test("help and the version are data", async () => {
    const { hibana } = newProject();
    const { version } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
    expect(await hibana("--version")).toEqual({ status: 0, stdout: `${version}\n`, stderr: "" });
    expect(await hibana("deploy", "--help")).toMatchObject({ status: 0, stdout: expect.stringContaining("--revoke") });
  });

  test.each([
    [["rn"], "Did you mean run?"],
    [["run", "absent.ts"], "There is no file absent.ts"],
    [["run", "job.ts", "--backend", "cloud"], "local, lambda"],
    [["deploy", "--lanes", "many"], "whole number"],
    [["destroy", "--name", "my jobs"], "cannot name a deployment"],
    [["clean", "--idle-hours", "0"], "1 or more"],
  ])("%j is refused with status 2", async (args, message) => {
    expect(await newProject().hibana(...args)).toEqual({
      status: 2,
      stdout: "",
      stderr: expect.stringContaining(message),
    });
  });
});

describe("run", () => {
  test.each([{}, { type: "commonjs" }, { type: "module" }])(
    "top-level await works with package.json %j",
    async (json) => {
      const { hibana } = newProject({
        "package.json": JSON.stringify(json),
        "times.ts": "export enum Factor { Two = 2 }\nexport default (x: number): number => x * Factor.Two;",
        "job.ts": `import times, { Factor } from "./times.js";\n${START}console.log(await sc.range(0, 5).map(times).sum(), Factor.Two);`,
      });
      expect(await hibana("run", "job.ts")).toEqual({ status: 0, stdout: "20 2\n", stderr: "" });
    },
  );

  test("a CommonJS program is the main module, and gets its arguments, the flags and its own status", async () => {
    const { hibana } = newProject({
      "job.ts": `const { HIBANA_BACKEND, HIBANA_NAME } = process.env as Record<string, string>;
        console.log(require.main === module, HIBANA_BACKEND, HIBANA_NAME, ...process.argv.slice(2));
        process.exitCode = 7;`,
    });
    const ended = await hibana(
      "run",
      "--name",
      "etl",
      "job.ts",
      "-v",
      "--backend",
      "lambda",
      "in",
      "--",
      "--name",
      "x",
    );
    expect(ended).toEqual({ status: 7, stdout: "true lambda etl -v in --name x\n", stderr: "" });
  });

  test("a failed task is one message that names the line", async () => {
    const { hibana } = newProject({
      "job.ts": `${START}await sc.range(0, 1).map((): number => { throw new RangeError("no good"); }).count();`,
    });
    const { status, stderr } = await hibana("run", "job.ts");
    expect(status).toBe(1);
    expect(stderr).toMatch(/^error: .*RangeError: no good[\s\S]*job\.ts:3/);
    expect(stderr).not.toContain("dist/");
  });

  test("the program's own error keeps its stack, and an await that never settles is no success", async () => {
    const { hibana } = newProject({
      "throws.ts": `\nthrow new Error("mine");`,
      "hangs.ts": "await new Promise(() => {});",
    });
    expect(await hibana("run", "throws.ts")).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("throws.ts:2"),
    });
    expect(await hibana("run", "hangs.ts")).toMatchObject({ status: 13 });
  });

  test("progress goes to stderr when it is asked for", async () => {
    const { hibana } = newProject({ "job.ts": `${START}console.log(await sc.range(0, 5).count());` });
    const ended = await hibana("run", "job.ts", "--progress", "lines");
    expect(ended).toEqual({ status: 0, stdout: "5\n", stderr: expect.stringContaining("count") });
  });

  test.each(["SIGINT", "SIGTERM"] as const)("%s ends the job and leaves no scratch data", async (signal) => {
    const { launch, tmp } = newProject({
      "job.ts": `${START}sc.on("stageStart", () => console.log("running"));
        await sc.range(0, 1).map(() => new Promise((resolve) => setTimeout(resolve, 600_000))).count();`,
    });
    const { child, output, ended } = launch("run", "job.ts");
    await expect.poll(() => output.stdout, { timeout: 60_000 }).toContain("running");
    child.kill(signal);
    expect((await ended).status).toBe(signal);
    expect(readdirSync(tmp).filter((name) => name.startsWith("hibana"))).toEqual([]);
  });
});

test("report renders the newest run, or the one that is named", async () => {
  const { hibana, cwd } = newProject({ "job.ts": `${START}await sc.range(0, 5).setName(process.argv[2]).count();` });
  expect(await hibana("report")).toMatchObject({ status: 1, stderr: expect.stringContaining("No run in") });
  await hibana("run", "job.ts", "earlier-numbers");
  const [earlier] = readdirSync(join(cwd, ".hibana/runs"));
  await hibana("run", "job.ts", "later-numbers");

  const page = async (...args: string[]) => readFileSync((await hibana("report", ...args)).stdout.trim(), "utf8");
  expect(await page()).toContain("later-numbers");
  expect(await page(earlier.slice(-15, -5), "--out", "pages/first.html")).toContain("earlier-numbers");
});
