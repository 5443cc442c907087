import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { newFolder } from "../support/contexts.ts";

const pages = [
  "README.md",
  ...readdirSync("docs")
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];

const programs = pages.flatMap((page) =>
  [...readFileSync(page, "utf8").matchAll(/^```ts\n([\s\S]*?)^```/gm)].map(([, code], index) => ({
    page,
    index,
    code,
  })),
);

/** A folder in which the package and its dev dependencies can be imported, with some text to read. */
function userFolder() {
  const folder = newFolder();
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(resolve("."), join(folder, "node_modules", "hibana"));
  for (const name of ["aws-cdk-lib", "constructs", "zod", "dayjs"]) {
    symlinkSync(resolve("node_modules", name), join(folder, "node_modules", name));
  }
  mkdirSync(join(folder, "books"));
  writeFileSync(join(folder, "books", "short.txt"), "The spark and the flame\n");
  return folder;
}

test("the README and the guide have programs", () => {
  expect(programs.map(({ page }) => page)).toEqual(expect.arrayContaining(["README.md", "docs/guide.md"]));
});

test.each(programs)("$page, program $index, runs and prints what its comments say", async ({ code }) => {
  const cwd = userFolder();
  writeFileSync(join(cwd, "program.mts"), code);
  const run = promisify(execFile)(process.execPath, [resolve("dist/cli.js"), "run", "program.mts"], { cwd });
  const printed = (await run).stdout.replace(/[\s'"]/g, "");
  const promised = [...code.matchAll(/^\s*console\.log\(.*\); \/\/ ([\d[{"'-].*)$/gm)].map(([, output]) => output);
  expect(promised.filter((output) => !printed.includes(output.replace(/[\s'"]/g, "")))).toEqual([]);
});

const recipes = readdirSync("docs/recipes").map((name) => `docs/recipes/${name}`);

test.each([...pages, ...recipes])("the links of %s lead somewhere", (page) => {
  const prose = readFileSync(page, "utf8").replace(/^```[\s\S]*?^```|`[^`\n]*`/gm, "");
  const targets = [...prose.matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, target]) => join(dirname(page), target));
  expect(targets.filter((target) => !existsSync(target))).toEqual([]);
});
