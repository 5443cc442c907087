import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { packProgram } from "../../src/runs/pack.ts";
import { startProgram } from "../../src/runs/program-process.ts";
import { ROOT, writeFiles } from "../cli/commands.ts";
import { newFolder } from "../support/contexts.ts";

const PACKAGE = {
  "node_modules/stem/package.json": '{ "name": "stem", "version": "1.0.0" }',
  "node_modules/stem/index.js":
    'const path = require("path"); path.join(__dirname); exports.stem = (file) => path.parse(file).name;',
};

/** Packs the program, deletes its project, and runs it as the driver function does, but on local workers. */
async function runPacked(name: string, source: string) {
  const project = join(newFolder(), "project");
  writeFiles(project, { ...PACKAGE, [name]: source });
  const packed = packProgram(join(project, name));
  rmSync(project, { recursive: true });
  const output = { stdout: "", stderr: "" };
  const program = await startProgram(join(ROOT, "dist/driver"), join(newFolder(), "run"), {
    ...packed,
    args: ["a/b.txt"],
    variables: {},
    onOutput: (channel, text) => (output[channel] += text),
  });
  return { end: await program.ended, ...output, ...program.status() };
}

test("a packed program's functions take their packages to workers, and its errors name its lines", async () => {
  const source = `import { createContext } from "hibana";
    import { stem } from "stem";
    const sc = await createContext({ parallelism: 1 });
    console.log(await sc.parallelize(process.argv.slice(2)).map((file: string) => stem(file)).collect());
    throw new Error("late");`;
  expect(await runPacked("job.ts", source)).toMatchObject({
    end: 1,
    stdout: "[ 'b' ]\n",
    stderr: expect.stringContaining("job.ts:5:"),
    error: "late",
    leases: [expect.stringContaining("/leases/")],
  });
});

test("a CommonJS program is the main module", async () => {
  const source = `const { createContext } = require("hibana");
    const { stem } = require("stem");
    async function main() {
      const sc = await createContext({ parallelism: 1 });
      console.log(await sc.parallelize(["c.txt"]).map((file) => stem(file)).first());
    }
    if (require.main === module) main();`;
  expect(await runPacked("job.js", source)).toMatchObject({ end: 0, stdout: "c\n" });
});

test("a missing import is refused before anything is sent", async () => {
  await expect(runPacked("job.ts", '\nimport "absent";')).rejects.toThrow('job.ts:2: Could not resolve "absent"');
});
