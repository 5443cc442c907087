import { execFile } from "node:child_process";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import pLimit from "p-limit";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { findNode24, layOutProjects, root } from "./matrix-setup.ts";

const byHand = readFileSync(join(import.meta.dirname, "fixtures/by-hand.cjs"), "utf8");
const runners = [
  { name: "tsc's ES modules", cwd: "tsc-esm", args: ["driver.js"] },
  { name: "tsc's CommonJS", cwd: "tsc-cjs", args: ["driver.js"] },
  { name: "tsx, ES modules", cwd: "ts-esm", args: ["--import", "tsx", "driver.ts"] },
  { name: "tsx, CommonJS", cwd: "ts-cjs", args: ["--import", "tsx", "driver.ts"] },
  { name: "vitest", cwd: "ts-esm", args: [join(root, "node_modules/vitest/vitest.mjs"), "run"] },
  { name: "a minified bundle without its packages", cwd: "bundle", args: ["own.cjs"] },
  { name: "CommonJS by hand", cwd: "tsc-cjs", args: ["by-hand.cjs"] },
  { name: "node -e", cwd: "tsc-cjs", args: ["-e", byHand] },
  { name: "the REPL", cwd: "tsc-cjs", args: ["-i"], typed: byHand },
];
const withPackages = { name: "a bundle with its packages", cwd: "bundle", args: ["all.cjs"], inlined: "yes" };
const minifiedWithPackages = {
  name: "a minified bundle with its packages",
  cwd: "bundle",
  args: ["all.mjs"],
  inlined: "yes",
};
const typeStripping = { name: "type stripping", cwd: "ts-esm", args: ["driver.ts"] };

let folder = "";
const twoAtOnce = pLimit(2);

beforeAll(async () => {
  folder = await layOutProjects();
});
afterAll(() => rmSync(folder, { recursive: true, force: true }));

async function faultsUnder(node, { cwd, args, typed, inlined }) {
  const env = {
    PATH: process.env.PATH,
    TZ: "UTC",
    MATRIX_FOLDER: folder,
    PACKAGES_INLINED: inlined,
    AWS_EC2_METADATA_DISABLED: "true",
    NODE_REPL_HISTORY: "",
  };
  const running = promisify(execFile)(node, args, { cwd: join(folder, cwd), env, timeout: 100_000 });
  // The REPL stops at the end of its input, so that waits for the report.
  running.child.stdout.on("data", (text) => /report \{|Uncaught/.test(text) && running.child.stdin.end());
  if (typed) running.child.stdin.write(typed);
  const { stdout } = await running;
  expect(stdout).toMatch(/^report /m);
  const { count, faults } = JSON.parse(/^report (.*)$/m.exec(stdout)[1]);
  expect(count).toBeGreaterThan(0);
  return faults;
}

describe.concurrent("functions give the right answer on a worker, or are refused", () => {
  test.each([withPackages, ...runners])("this Node, $name", async (runner) => {
    expect(await twoAtOnce(() => faultsUnder(process.execPath, runner))).toEqual({});
  });

  test.each([minifiedWithPackages, ...runners, typeStripping])("Node 24, $name", async (runner) => {
    expect(await twoAtOnce(() => faultsUnder(findNode24(), runner))).toEqual({});
  });
});

test("the Node 24 of these tests does not shadow the one that runs npm's scripts", () => {
  expect(existsSync(join(root, "node_modules/.bin/node"))).toBe(false);
});
