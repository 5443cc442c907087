import { execFile } from "node:child_process";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { newFolder } from "../support/contexts.ts";

const PROGRAM = `import { createContext } from "hibana";

interface Row {
  readonly id: number;
}

function check(row: Row): Row {
  throw new Error("bad row " + row.id);
}

const sc = await createContext({ parallelism: 1, maxAttempts: 1 });
await sc.parallelize<Row>([{ id: 7 }], 1).map(check).count().catch((error) => console.log(error.message));
await sc.stop();
`;

const TSC = [
  resolve("node_modules/typescript/bin/tsc"),
  "--noCheck",
  "--sourceMap",
  "--module",
  "nodenext",
  "index.ts",
];

test.each([
  ["tsx", [["--import", resolve("node_modules/tsx/dist/loader.mjs"), "index.ts"]]],
  ["tsc", [TSC, ["index.js"]]],
])("under %s, an error names the line of the user's .ts file", async (_, commands) => {
  const cwd = newFolder();
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(resolve("."), join(cwd, "node_modules/hibana"));
  writeFileSync(join(cwd, "package.json"), '{ "type": "module" }');
  writeFileSync(join(cwd, "index.ts"), PROGRAM);
  let printed = "";
  for (const args of commands) printed = (await promisify(execFile)(process.execPath, args, { cwd })).stdout;
  expect(printed).toMatch(
    /bad row 7\n {2}at check .*index\.ts:8:\d+\)\n {2}in stage \d+ \(map at index\.ts:12\), partition 0/,
  );
});
