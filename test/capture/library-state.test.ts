// A worker's packages and rebuilt objects must be in the driver's state, however the program changed that state.
import { describe, expect, test } from "vitest";
import { runProgram } from "./run-program.ts";

const SAMPLE = `
  let unit = "m";
  let isLoud = false;
  let calls = 0;
  const labels = new Map();
  export const options = { digits: 1 };
  export function tweak(next) { const previous = unit; unit = next; return previous; }
  export function shout() { isLoud = true; return isLoud; }
  export function label(name) { calls++; if (!labels.has(name)) labels.set(name, name + ":"); return labels.get(name); }
  export const show = (n) => n.toFixed(options.digits) + unit + (isLoud ? "!" : "");
  export const newId = () => String(Math.random());
  export const uuid = () => ({ test: (text) => text.length === 36 });
  export const nanoid = newId;
  export const keep = (value) => ({ get() { return value; } });
  export const setting = (name) => { try { return process.env["SAMPLE_" + name] ?? "default"; } catch { return "default"; } };
  export const mode = process.env.NODE_ENV;
  export function envTraits() {
    const { env } = process, inherited = [];
    for (const name in env) inherited.push(name);
    const child = process.getBuiltinModule("child_process").execSync("printf %s $NODE_ENV");
    const listsAlike = [inherited, Object.keys({ ...env })].map((names) => names.join() === Object.keys(env).join());
    return [env.hasOwnProperty("PATH"), "PATH" in env, "NO_SUCH" in env, env instanceof Object, listsAlike, env, child].join();
  }
  export const terminal = process.env.TERM ?? "none";
  export class Table {
    words = {};
    #fallback = "?";
    learn(word, meaning) { this.words[word] = meaning; return this; }
    orElse(text) { this.#fallback = text; return this; }
    look(word) { this.last = word; return this.words[word] ?? this.#fallback; }
  }
  export function german(table) { table.words.cat = "Katze"; }`;

/** What the function gives on a worker, or the refusal. `first` runs before the function is shipped. */
async function outcomeOf({ first = "", fn, files = {}, options = "{}", env = {} }) {
  const main = `
    import dayjs from "dayjs";
    import "dayjs/locale/de.js";
    import customParseFormat from "dayjs/plugin/customParseFormat.js";
    import _ from "lodash";
    import { z } from "zod";
    import * as sample from "sample";
    import * as other from "./other.mjs";
    ${first};
    const run = async () => {
      const own = await createContext({ parallelism: 1, progress: false, ...${options} });
      try { return await own.parallelize([2]).map(${fn}).first(); } finally { await own.stop(); }
    };
    console.log(JSON.stringify(await run().catch((error) => error.code + ": " + error.message)))`;
  const sample = {
    "node_modules/sample/package.json": '{ "type": "module", "main": "index.js" }',
    "node_modules/sample/index.js": SAMPLE,
  };
  return runProgram({ "main.mjs": main, "other.mjs": "", ...sample, ...files }, env);
}

const month = '(m) => dayjs(new Date(2020, m)).format("MMMM")';
const show = "(n) => sample.show(n)";

describe.concurrent("a package's set-up", () => {
  test.each([
    ["in a method", 'class App { start() { dayjs.locale("de"); } } new App().start()', month],
    ["in a callback", 'await Promise.resolve().then(() => dayjs.locale("de"))', month],
    ["of a plug-in in a callback", "await Promise.resolve().then(() => dayjs.extend(customParseFormat))", month],
    ["through a field", 'const app = { dates: dayjs }; const active = app.dates.locale("de")', month],
    ["under an unusual name", 'const previous = sample.tweak("km")', show],
    ["with no argument", "const isLoud = sample.shout()", show],
    ["by assignment in a method", "({ start() { sample.options.digits = 3; } }).start()", show],
    [
      "of lodash in a method",
      "({ start() { _.templateSettings.variable = 'row'; } }).start()",
      "(n) => _.template('<%= n %>')({ n })",
    ],
    [
      "of zod in a method",
      "({ start() { z.config(z.locales.de()); } }).start()",
      "(n) => z.string().safeParse(n).error.message",
    ],
  ])("%s is refused", async (_name, first, fn) => {
    expect(await outcomeOf({ first, fn })).toMatch(/^CANNOT_SHIP.*set-up at main\.mjs:11 would be lost.*workerInit/);
  });

  test("through another file's export is refused", async () => {
    const files = { "other.mjs": 'export { default as dates } from "dayjs";' };
    expect(await outcomeOf({ first: 'other.dates.locale("de")', fn: month, files })).toMatch(/set-up at main\.mjs:11/);
  });

  test.each([
    ["that never ran", 'class App { start() { dayjs.locale("de"); } }', month, "March"],
    ["that was undone", 'sample.show(sample.tweak(sample.tweak("km")).length).length', show, "2.0m"],
    ["that only fills a memo and counts", 'const title = sample.label("a")', show, "2.0m"],
    ["that the function does itself", 'const f = (n) => sample.tweak("km") && sample.show(n); f(1)', "f", "2.0km"],
  ])("%s is no obstacle", async (_name, first, fn, expected) => {
    expect(await outcomeOf({ first, fn })).toBe(expected);
  });

  test("works once workerInit does it too", async () => {
    const first = 'const setUp = () => sample.tweak("km"); [0].map(setUp)';
    expect(await outcomeOf({ first, fn: show, options: "{ workerInit: setUp }" })).toBe("2.0km");
  });
});

describe.concurrent("a library's object", () => {
  const look = '() => table.look("cat")';
  const helpers = `
    import { german } from "sample";
    export function teach(words) { words.learn("cat", "Katze"); }
    export function patch(words) { words.words.cat = "Katze"; }
    export function plug(words) { return german(words); }
    export function ask(words) { return words.look("dog"); }
    export class Tutor { constructor(words) { this.words = words; } run() { this.words.orElse("-"); } }`;
  const outcomeAfter = (code, fn = look) =>
    outcomeOf({ first: `const table = new sample.Table(); ${code}`, fn, files: { "other.mjs": helpers } });

  test.each([
    "other.teach(table)",
    "other.patch(table)",
    "other.plug(table)",
    "new other.Tutor(table).run()",
    'const same = table.learn("cat", "Katze")',
  ])("that %s changed is refused", async (code) => {
    expect(await outcomeAfter(code)).toMatch(/^CANNOT_SHIP.*`table`.*changed at (other|main)\.mjs:\d+.*perWorker/);
  });

  test.each([
    ["other.ask(table)", "?"],
    ["sample.german(table)", "Katze"],
    ['table.words.cat = "chat"', "chat"],
  ])("gives the driver's answer after %s", async (code, expected) => {
    expect(await outcomeAfter(code)).toBe(expected);
  });

  test("that no function captures is followed into other files", async () => {
    const made = "const kept = sample.keep(table)";
    expect(await outcomeAfter(`other.teach(table); ${made}`, '() => kept.get().look("cat")')).toMatch(
      /changed at other\.mjs:3/,
    );
  });

  test("that a third file imports and changes is refused", async () => {
    const files = {
      "other.mjs": 'export { table } from "./table.mjs"; import "./third.mjs";',
      "table.mjs": 'import { Table } from "sample"; export const table = new Table();',
      "third.mjs": 'import { table } from "./table.mjs"; table.learn("cat", "Katze");',
    };
    expect(await outcomeOf({ first: 'import { table } from "./table.mjs"', fn: look, files })).toMatch(
      /changed at third\.mjs:1/,
    );
  });

  test("works once perWorker makes the change too", async () => {
    const fn =
      '((table) => () => table.value.look("cat"))(own.perWorker(() => { const made = new sample.Table(); other.teach(made); return made; }))';
    expect(await outcomeAfter("", fn)).toBe("Katze");
  });
});

describe.concurrent("a declaration", () => {
  test.each([
    "sample.keep(sample.nanoid())",
    "sample.keep([0].map(() => Date.now()))",
    "sample.keep(_.sample([sample.uuid(), sample.uuid()]))",
    "z.literal(_.times(1, Math.random))",
  ])("that draws a value, %s, is refused", async (made) => {
    const outcome = await outcomeOf({ first: `const made = ${made}`, fn: "() => typeof made" });
    expect(outcome).toMatch(/^CANNOT_SHIP.*`made[`.].*from the clock or from random numbers/);
  });

  test.each([
    ["sample.uuid()", '() => made.test("7")', false],
    ["z.object({ id: z.uuid() })", '() => made.safeParse({ id: "7" }).success', false],
    ["z.number().default(() => Date.now())", "() => made.parse(undefined) > 0", true],
  ])("that only names one, %s, ships", async (made, fn, expected) => {
    expect(await outcomeOf({ first: `const made = ${made}`, fn })).toBe(expected);
  });

  test("whose date a package took from the clock is refused", async () => {
    const first = "const made = dayjs(undefined)";
    expect(await outcomeOf({ first, fn: "() => made.year()" })).toMatch(/`made`, which has another value/);
  });
});

describe.concurrent("a variable that only the driver has", () => {
  const env = { SAMPLE_2: "two", TERM: "xterm", NODE_ENV: "production" };
  const fn = "(n) => sample.setting(n)";

  test("is refused when a package reads it, even if the package catches the error", async () => {
    const outcome = await outcomeOf({ fn, env });
    expect(outcome).toMatch(/^CANNOT_SHIP.*process\.env\.SAMPLE_2.*env: \{ SAMPLE_2: process/);
    expect(outcome).not.toContain("two");
  });

  test("is refused when a record names it", async () => {
    expect(await outcomeOf({ fn: '(n) => process.env["SAMPLE_" + n]', env })).toMatch(/^CANNOT_SHIP.*SAMPLE_2/);
  });

  test.each([
    ["{ env: { SAMPLE_2: process.env.SAMPLE_2 } }", fn, "two"],
    ["{ env: { SAMPLE_2: undefined } }", fn, "default"],
    ["{}", "(n) => sample.setting(n + 1)", "default"],
    ["{}", "() => sample.mode", "production"],
    ["{}", "() => sample.terminal", "none"],
    ["{}", "() => sample.envTraits()", "true,true,false,true,true,true,[object Object],production"],
  ])("with %s, %s gives %s", async (options, fn, expected) => {
    expect(await outcomeOf({ fn, options, env })).toBe(expected);
  });
});

describe.concurrent("options that another file changes", () => {
  const files = {
    "other.mjs": `export const options = { maximumFractionDigits: 1 }, settings = { digits: 1, runs: 0 };
      export const plain = { maximumFractionDigits: 1 }, early = new Intl.NumberFormat("en", plain);
      const setDigits = (target) => { target.maximumFractionDigits = 3; };
      export function refine() { setDigits(options); }
      export function countRun() { settings.runs++; }`,
  };
  const imports = 'import { options, settings, plain, early, refine, countRun } from "./other.mjs"';
  const declare = 'const format = new Intl.NumberFormat("en", options)';
  const outcomeAfter = (code: string) =>
    outcomeOf({ files, first: `${imports}; ${code}`, fn: "() => format.format(1.2346)" });

  test("are refused if the object was made before the change", async () => {
    expect(await outcomeAfter(`${declare}; refine()`)).toMatch(/^CANNOT_SHIP.*changed at other\.mjs:3.*perWorker/);
  });

  test("are refused if the object's own file is the other one", async () => {
    const first = `${imports}; plain.maximumFractionDigits = 3`;
    expect(await outcomeOf({ files, first, fn: "() => early.format(1.2346)" })).toMatch(
      /^CANNOT_SHIP.*changed at main/,
    );
  });

  test.each([
    [`refine(); ${declare}`, "1.235"],
    [declare, "1.2"],
    ['const format = new Intl.NumberFormat("en", { maximumFractionDigits: settings.digits }); countRun()', "1.2"],
  ])("are fine in: %s", async (code, expected) => {
    expect(await outcomeAfter(code)).toBe(expected);
  });
});

test("a job leaves the driver's built-ins, module loader and variables as they were", async () => {
  const main = `
    import { Module } from "node:module";
    // Node itself wraps process.chdir when this module loads.
    import "node:worker_threads";
    import * as sample from "sample";
    const holders = { Module, process, console, Error, JSON, env: process.env, loader: Module._extensions };
    for (const type of [Module, Object, Array, String, Function, Date, Promise]) holders[type.name + "#"] = type.prototype;
    const read = () => new Map(Object.entries(holders).flatMap(([name, holder]) => [
      [name, Object.getPrototypeOf(holder)],
      ...Object.entries(Object.getOwnPropertyDescriptors(holder))
        .filter(([key, { value }]) => name === "env" || typeof value === "function")
        .map(([key, { value }]) => [name + "." + key, value]),
    ]));
    const before = read();
    await sc.range(0, 2).map((n) => sample.show(n)).count();
    // This makes an S3 client, and fails before any request, for lack of a region.
    const { code } = await sc.textFile("s3://bucket/key").count().catch((error) => error);
    const changed = [...read()].filter(([name, value]) => before.get(name) !== value).map(([name]) => name);
    console.log(JSON.stringify([code, changed]))`;
  const files = {
    "main.mjs": main,
    "node_modules/sample/package.json": '{ "type": "module", "main": "index.js" }',
    "node_modules/sample/index.js": SAMPLE,
  };
  const aws = { AWS_ENDPOINT_URL: "http://127.0.0.1:9", AWS_ACCESS_KEY_ID: "test", AWS_SECRET_ACCESS_KEY: "test" };
  const noRegion = { AWS_REGION: "", AWS_DEFAULT_REGION: "", AWS_CONFIG_FILE: "none", AWS_PROFILE: "" };
  expect(await runProgram(files, { ...aws, ...noRegion })).toEqual(["BAD_ARGUMENT", []]);
});
