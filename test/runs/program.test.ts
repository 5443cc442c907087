import { rmSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { ownRuntime } from "../../src/packages/node-runtime.ts";
import { packProgram } from "../../src/runs/pack.ts";
import { withProgramArchive } from "../../src/runs/program-packages.ts";
import { startProgram } from "../../src/runs/program-process.ts";
import { ROOT, writeFiles } from "../cli/commands.ts";
import { packageAt, wordsAt } from "../packages/projects.ts";
import { newFolder } from "../support/contexts.ts";

const PACKAGE = {
  "node_modules/stem/package.json": '{ "name": "stem", "version": "1.0.0" }',
  "node_modules/stem/index.js": 'const path = require("path"); exports.stem = (file) => path.parse(file).name;',
};

/** Packs the program, deletes its project, and runs it as the driver function does, but on local workers. */
async function runPacked(name: string, source: string, files = {}) {
  const project = join(newFolder(), "project");
  writeFiles(project, { ...PACKAGE, ...files, [name]: source });
  const packed = await packProgram(join(project, name));
  const packages =
    packed.packages &&
    (await withProgramArchive(packed.packages, { runtime: ownRuntime(), storageMb: 512 }, async (archive) => {
      return { ...archive, chunks: Readable.from(await Readable.from(archive.chunks()).toArray()) };
    }));
  rmSync(project, { recursive: true });
  const output = { stdout: "", stderr: "" };
  const program = await startProgram(join(ROOT, "dist/driver"), join(newFolder(), "run"), {
    ...packed,
    packages,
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

test.each([
  ["job.mts", 'import tools from "tools/lib/upper"; const { upper } = tools;'],
  ["job.ts", 'import { upper } from "tools/lib/upper";'],
])("%s takes along the packages that need their files, and those that import them", async (name, importOfTools) => {
  const files = {
    ...wordsAt("node_modules/words", "hello", { dependencies: { tools: "1" } }),
    ...packageAt("node_modules/tools", {
      "lib/upper.js": "Object.assign(exports, { upper: (s) => s.toUpperCase() });",
    }),
    ...packageAt("node_modules/twice", { "index.js": 'exports.twice = () => require("words").word().repeat(2);' }),
  };
  const source = `import { createContext } from "hibana";
    import { stem } from "stem";
    import { twice } from "twice";
    import { word } from "words";
    ${importOfTools}
    createContext({ parallelism: 1 }).then(async (sc) => {
      console.log(word(), await sc.parallelize(["a.txt"]).map((file) => stem(file) + upper(word()) + twice()).first());
    });`;
  expect(await runPacked(name, source, files)).toMatchObject({ end: 0, stdout: "hello aHELLOhellohello\n" });
});

test("an imported file does not take itself for the main one", async () => {
  const report = (name) => `import { fileURLToPath } from "node:url";
    console.log("${name}", fileURLToPath(import.meta.url) === process.argv[1]);`;
  const source = `import "./tool.ts"; ${report("job")}`;
  expect(await runPacked("job.ts", source, { "tool.ts": report("tool") })).toMatchObject({
    end: 0,
    stdout: "tool false\njob true\n",
  });
});
