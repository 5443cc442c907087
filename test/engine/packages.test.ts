import { expect, test } from "vitest";
import { writeFiles } from "../cli/commands.ts";
import { packageAt, projectWith, wordsAt } from "../packages/projects.ts";
import { onLambda } from "../support/contexts.ts";

/** A WebAssembly module that exports `add`. All its bytes are ASCII. */
const ADD_WASM =
  "\0asm\x01\0\0\0\x01\x07\x01\x60\x02\x7f\x7f\x01\x7f\x03\x02\x01\0\x07\x07\x01\x03add\0\0\x0a\x09\x01\x07\0\x20\0\x20\x01\x6a\x0b";

test.each([
  ["main.mjs", `import words, { word } from "words";`],
  ["main.cjs", `const words = require("words"); const { word } = words;`],
])("a package reads a file beside its code, from %s", async (file, imports) => {
  const { run } = projectWith(wordsAt("node_modules/words"));
  const body = "return [await onWorker(() => words.word() + word()), await onWorker(word)];";
  expect(await run(imports, body, file)).toEqual(["hellohello", "hello"]);
});

test("packages may await WebAssembly, start threads, and load modules by computed names", async () => {
  const adder = `import { readFile } from "node:fs/promises";
    const { instance } = await WebAssembly.instantiate(await readFile(new URL("add.wasm", import.meta.url)));
    export default (a, b) => instance.exports.add(a, b);`;
  const threads = `const { Worker } = require("worker_threads");
    exports.ask = () => new Promise((resolve) => new Worker(require.resolve("./thread.js")).once("message", resolve));`;
  const thread = `require("worker_threads").parentPort.postMessage(require("only-in-thread"));`;
  const { run } = projectWith({
    ...packageAt(
      "node_modules/adder",
      { "index.js": adder, "add.wasm": ADD_WASM },
      { type: "module", exports: { import: "./index.js" } },
    ),
    ...packageAt(
      "node_modules/threads",
      { "index.js": threads, "thread.js": thread },
      { dependencies: { "only-in-thread": "1" } },
    ),
    ...packageAt("node_modules/only-in-thread", { "index.js": `module.exports = "from a thread";` }),
    ...packageAt("node_modules/plugins", {
      "index.js": "exports.load = (name) => require(name);",
      "a.js": "module.exports = 7;",
    }),
    ...packageAt(
      "node_modules/waits",
      { "index.js": "export const late = await Promise.resolve(9);" },
      { type: "module" },
    ),
  });
  const imports = `import add from "adder"; import { ask } from "threads"; import { load } from "plugins"; import { late } from "waits";`;
  const body = `return onWorker(async () => [add(2, 3), await ask(), load("./a.js"), late]);`;
  expect(await run(imports, body)).toEqual([5, "from a thread", 7, 9]);
});

test("plain packages depend on two versions of such a package, in pnpm's layout", async () => {
  const store = "node_modules/.pnpm";
  const { run } = projectWith(
    {
      ...wordsAt(`${store}/words@1/node_modules/words`, "one"),
      ...wordsAt(`${store}/words@2/node_modules/words`, "two"),
      ...packageAt(`${store}/old@1/node_modules/old`, { "index.js": `exports.old = require("words").word;` }),
      ...packageAt(
        `${store}/fresh@1/node_modules/fresh`,
        { "index.js": `import words, { word } from "words"; export const fresh = () => word() + words.word();` },
        { type: "module" },
      ),
      ...packageAt(
        `${store}/placed@1/node_modules/placed`,
        { "index.js": `exports.placed = () => require(require.resolve("words")).word();` },
        { dependencies: { words: "2" } },
      ),
    },
    {
      "node_modules/old": `${store}/old@1/node_modules/old`,
      "node_modules/fresh": `${store}/fresh@1/node_modules/fresh`,
      "node_modules/placed": `${store}/placed@1/node_modules/placed`,
      [`${store}/old@1/node_modules/words`]: `${store}/words@1/node_modules/words`,
      [`${store}/fresh@1/node_modules/words`]: `${store}/words@2/node_modules/words`,
      [`${store}/placed@1/node_modules/words`]: `${store}/words@2/node_modules/words`,
    },
  );
  const imports = `import { old } from "old"; import { fresh } from "fresh"; import { placed } from "placed";`;
  expect(await run(imports, "return onWorker(() => [old(), fresh(), placed()]);")).toEqual(["one", "twotwo", "two"]);
});

test("a dependency has one instance, even if it is undeclared and a workspace's program imports it too", async () => {
  const maker = `const { Point } = require("points"); exports.make = () => __dirname && new Point();`;
  const { run } = projectWith({
    ...packageAt("node_modules/points", { "index.js": "exports.Point = class {};" }),
    ...packageAt("node_modules/maker", { "index.js": maker }),
  });
  const imports = `import { Point } from "points"; import { make } from "maker";`;
  expect(await run(imports, "return onWorker(() => make() instanceof Point);", "apps/job/main.mjs")).toBe(true);
});

test.each([
  [
    "commonjs",
    `const plugins = require("./plugins.js"); const at = __dirname; module.exports =`,
    "module.exports = [];",
  ],
  ["module", `import plugins from "./plugins.js"; const at = import.meta.url; export default`, "export default [];"],
])(
  "set-up of a %s package is done once, even after a later job has brought another package",
  async (type, start, plugins) => {
    const host = `${start} { use(plugin) { plugins.push(plugin); }, count: () => at && plugins.length };`;
    const { run } = projectWith({
      ...packageAt("node_modules/host", { "index.js": host, "plugins.js": plugins }, { type }),
      ...packageAt("node_modules/plugin", { "index.js": "module.exports = {};" }),
      ...wordsAt("node_modules/words"),
    });
    const imports = `import host from "host"; import plugin from "plugin"; import { word } from "words"; host.use(plugin);`;
    const body = "return [await onWorker(() => host.count()), await onWorker(() => word() + host.count())];";
    expect(await run(imports, body)).toEqual([1, "hello1"]);
  },
);

test("a workspace package with an addon runs from its files, and others are the program's own code", async () => {
  const { run } = projectWith(
    {
      ...wordsAt("libs/native"),
      "libs/native/binding.gyp": "{}",
      ...packageAt("libs/plain", {
        "index.js": "let n = 0; exports.set = (to) => { n = to; }; exports.get = () => n;",
      }),
    },
    { "node_modules/native": "libs/native", "node_modules/plain": "libs/plain" },
  );
  const imports = `import { word } from "native"; import { get, set } from "plain";`;
  expect(await run(imports, "set(4); return onWorker(() => word() + get());")).toBe("hello4");
});

test("packages, persisted records and workerInit's set-up are all there after a later job has brought another package", async () => {
  const host = `import { list } from "./forward.cjs"; export const at = import.meta.url; export { list };`;
  const { run } = projectWith({
    ...packageAt(
      "node_modules/host",
      { "index.mjs": host, "forward.cjs": `module.exports = require("./list.cjs");`, "list.cjs": "exports.list = [];" },
      { main: "index.mjs" },
    ),
    ...wordsAt("node_modules/words"),
  });
  const body = `const other = await createContext({ parallelism: 1, progress: false, maxAttempts: 1, workerInit: () => void list.push(1) });
    const counts = other.range(0, 3, 1, 3).map(() => list.length).cache();
    const results = [await counts.collect(), await counts.map((n) => word() + n + list.length).collect()];
    await other.stop();
    return results;`;
  expect(await run(`import { list } from "host"; import { word } from "words";`, body)).toEqual([
    [1, 1, 1],
    Array(3).fill("hello11"),
  ]);
});

test("packages that run from their files, with their dependencies and threads, use the driver's locale", async () => {
  const common = `#!/usr/bin/env node
    "use strict"
    const { Worker } = require("worker_threads");
    const Array = "its own", money = new Intl.NumberFormat();
    exports.describe = async (n) => ({
      numbers: [n.toLocaleString(), money.format(n), n.toLocaleString("en-US")],
      order: require("sorter").sort(["ä", "z"]),
      thread: await new Promise((resolve) => new Worker(__dirname + "/thread.js").once("message", resolve)),
      isStrict: (function () { return this === undefined; })(),
      isNative: String(Reflect.get(Number.prototype, "toLocaleString")).includes("[native code]"),
    }); // It ends in a comment.`;
  const modern = `import { sep } from "node:path"; await import.meta.url;
    export const month = () => sep + new globalThis.Intl.DateTimeFormat([], { month: "long" }).format(1e9);`;
  const files = {
    ...packageAt("node_modules/common", {
      "index.js": common,
      "thread.js": `require("worker_threads").parentPort.postMessage((0.5).toLocaleString());`,
      "source.js": "<b>{n.toLocaleString()}</b>",
    }),
    ...packageAt("node_modules/sorter", {
      "index.js": "exports.sort = (all) => all.sort((a, b) => a.localeCompare(b));",
    }),
    ...packageAt("node_modules/modern", { "index.js": modern }, { type: "module" }),
  };
  const imports = `import { describe } from "common"; import { month } from "modern";`;
  const body =
    "return onWorker(async () => ({ ...(await describe(1234.5)), month: month(), all: process.env['LC_' + 'ALL'] }));";
  const runIn = (LC_ALL: string) => projectWith(files, {}, { LC_ALL }).run(imports, body);
  expect(await runIn("sv_SE.UTF-8")).toEqual({
    numbers: ["1\u00a0234,5", "1\u00a0234,5", "1,234.5"],
    order: ["z", "ä"],
    thread: "0,5",
    month: "/januari",
    isStrict: true,
    isNative: true,
  });
  expect(await runIn("en_US.UTF-8")).toMatchObject({ order: ["ä", "z"], thread: "0.5", month: "/January" });
});

/** The driver can load this package, and by the time of the first job it is gone. */
const vanishing = {
  files: {
    ...packageAt("node_modules/gone", { "gone.js": "exports.f = (a) => a;" }, { main: "gone.js" }),
    ...wordsAt("node_modules/words"),
  },
  imports: `import { f } from "gone"; import { word } from "words"; import { rmSync } from "node:fs";
    rmSync("node_modules/gone/gone.js");`,
};

test("a package that cannot be shipped is refused before any task, wherever the job uses it", async () => {
  const body = `const sorted = () => sc.range(0, 10, 1, 2).map((n) => [n, n]).sortByKey();
    const total = sc.accumulator(0, (a, b) => f(a) + b);
    const actions = [
      () => sorted().reduce((a) => f(a)),
      () => sorted().treeAggregate(0, (a) => a, (a) => f(a)),
      () => sorted().top(1, (pair) => f(pair[0])),
      () => sorted().foreach((pair) => f(pair)),
      () => sorted().foreach(() => total.add(1)),
      () => sorted().partitionBy({ numPartitions: 2, getPartition: (key) => f(key) % 2 }).count(),
    ];
    const outcomes = [];
    for (const action of actions) outcomes.push(await action().catch((error) => error.code));
    return [outcomes, sc.jobs.flatMap(({ stages }) => stages.flatMap(({ attempts }) => attempts)).filter(({ status }) => status === "succeeded").length];`;
  expect(await projectWith(vanishing.files).run(vanishing.imports, body)).toEqual([Array(6).fill("CANNOT_SHIP"), 0]);
});

test("a package that cannot be shipped fails no other job, at the same time or later", async () => {
  const body = `const wide = await createContext({ parallelism: 3, progress: false });
    const outcomeOf = (each) => onWorker(each, wide).catch((error) => error.code);
    const together = await Promise.all([() => f(1), () => word(), () => 2].map(outcomeOf));
    return [...together, await outcomeOf(() => 3).finally(() => wide.stop())];`;
  expect(await projectWith(vanishing.files).run(vanishing.imports, body)).toEqual(["CANNOT_SHIP", "hello", 2, 3]);
});

test("a package that is patched in place, with the same version and size, gives its new result", async () => {
  const { cwd, run } = projectWith(wordsAt("node_modules/words", "before"));
  const ask = () => run(`import { word } from "words";`, "return onWorker(word);");
  expect(await ask()).toBe("before");
  writeFiles(cwd, { "node_modules/words/data/word.txt": "after!" });
  expect(await ask()).toBe("after!");
});

test("a checkpoint that a package computed is not reused under another locale", async () => {
  const format = "exports.format = (n) => __dirname && n.toLocaleString();";
  const { env, run } = projectWith(packageAt("node_modules/format", { "index.js": format }));
  const body = `${onLambda ? "" : `sc.setCheckpointDir("checkpoints");`}
    const texts = sc.parallelize([0.5], 1).map((n) => format(n)).checkpoint("texts", { version: 1 });
    return [await texts.collect(), sc.jobs.at(-1).checkpointsReused.length];`;
  const runIn = (LC_ALL: string) => {
    Object.assign(env, { LC_ALL });
    return run(`import { format } from "format";`, body);
  };
  expect(await runIn("en_US.UTF-8")).toEqual([["0.5"], 0]);
  expect(await runIn("de_DE.UTF-8")).toEqual([["0,5"], 0]);
  expect(await runIn("de_DE.UTF-8")).toEqual([["0,5"], 1]);
});
