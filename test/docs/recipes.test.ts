import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { expect, onTestFinished, test } from "vitest";
import { ROOT, start, succeed, writeFiles } from "../cli/commands.ts";
import { debug } from "../cli/debugger.ts";
import { programsOf, RECIPES, recipeProject } from "./recipes.ts";

const jsonLines = (records: unknown[]) => records.map((record) => `${JSON.stringify(record)}\n`).join("");

function readJsonLines(folder: string) {
  const parts = readdirSync(folder).filter((name) => !/^[_.]/.test(name));
  const lines = parts.flatMap((name) => readFileSync(join(folder, name), "utf8").split("\n"));
  return lines.filter(Boolean).map((line) => JSON.parse(line));
}

test("the programs pass strict type checks", async () => {
  const compilerOptions = { strict: true, noEmit: true, module: "nodenext", target: "es2023", types: ["node"] };
  const project = recipeProject(RECIPES[0], {
    ...Object.assign({}, ...RECIPES.map(programsOf)),
    "package.json": '{ "type": "module" }',
    "tsconfig.json": JSON.stringify({
      compilerOptions: { ...compilerOptions, allowImportingTsExtensions: true, skipLibCheck: true },
    }),
  });
  expect(await start([join(ROOT, "node_modules/.bin/tsc")], project).ended).toEqual({
    status: 0,
    stdout: "",
    stderr: "",
  });
});

test("the nightly job replaces its own day, and leaves the table alone when the input is bad", async () => {
  const orders = Array.from({ length: 300 }, (_, n) => ({ id: `o${n}`, customer: `c${n % 3}`, cents: n }));
  const { hibana, cwd } = recipeProject("nightly-job.md", {
    "lake/customers.csv": "id,country\nc0,DE\nc1,JP\n",
    "lake/orders/2026-03-01/a.json": `${jsonLines(orders)}{"id": oops\n`,
    "lake/orders/2026-03-01/again.json": jsonLines(orders.slice(0, 10)),
    "lake/orders/2026-03-02/a.json": jsonLines(orders.slice(1, 2)),
  });
  const run = (day: string) => hibana("run", "nightly.ts", "./lake", day);
  const duckdb = await (await DuckDBInstance.create()).connect();
  const query = `select day::text, country, cents::int from '${cwd}/lake/revenue/*/*.parquet' order by all`;
  const table = async () => (await duckdb.runAndReadAll(query)).getRows();
  const firstDay = [
    ["2026-03-01", "DE", 14850],
    ["2026-03-01", "JP", 14950],
    ["2026-03-01", "unknown", 15050],
  ];

  expect(await run("2026-03-01")).toMatchObject({ status: 0, stdout: "2026-03-01: 300 orders, 1 bad lines\n" });
  expect(readJsonLines(join(cwd, "lake/rejected/2026-03-01"))).toMatchObject([{ text: '{"id": oops' }]);
  await run("2026-03-02");
  expect(await table()).toEqual([...firstDay, ["2026-03-02", "JP", 1]]);

  writeFiles(cwd, { "lake/orders/2026-03-02/late.json": jsonLines(orders.slice(4, 5)) });
  await run("2026-03-02");
  expect(await table()).toEqual([...firstDay, ["2026-03-02", "JP", 5]]);

  writeFiles(cwd, { "lake/orders/2026-03-02/late.json": "broken\n" });
  expect(await run("2026-03-02")).toMatchObject({ status: 1, stderr: expect.stringContaining("Nothing was saved") });
  expect(await run("2026-03-03")).toMatchObject({ status: 1, stderr: expect.stringContaining("No file matches") });
  expect(await table()).toEqual([...firstDay, ["2026-03-02", "JP", 5]]);
});

test("the pipeline's tests pass under vitest", async () => {
  const project = recipeProject("testing.md", {
    // An installed Hibana is left to Node. This one is a link.
    "vitest.config.mjs": "export default { test: { testTimeout: 60_000, server: { deps: { external: [/dist/] } } } };",
  });
  const vitest = [process.execPath, join(ROOT, "node_modules/vitest/vitest.mjs"), "run", "--reporter=json"];
  expect(JSON.parse(await succeed(vitest, project))).toMatchObject({ numTotalTests: 4, numPassedTests: 4 });
});

test("the failing job names its line and its record, and a breakpoint with a condition stops there", async () => {
  const project = recipeProject("debugging.md", { "prices.txt": "tea;2\nrice\nsalt;1\n" });
  const { status, stderr } = await project.hibana("run", "prices.ts");
  expect(status).toBe(1);
  expect(stderr).toMatch(/^The record was: rice\nerror: .*TypeError[\s\S]*prices\.ts:8/);

  const { client } = await debug(project, "--inspect-brk=0", "prices.ts");
  await client.start();
  await client.breakAt("prices.ts", "return {", "price === undefined");
  const pause = await client.go();
  expect(pause.stack).toEqual(["prices.ts:8"]);
  expect(await client.variables(pause.frame)).toMatchObject({ line: "rice", item: "rice", rate: 1.2 });
});

test("the service is called once for each id, and again only where that may help", async () => {
  const calls: Record<string, number> = {};
  const server = createServer((request, response) => {
    const id = new URL(request.url, "http://127.0.0.1").searchParams.get("id");
    calls[id] = (calls[id] ?? 0) + 1;
    if (id === "cut" && calls[id] === 1) return response.destroy();
    const status = { busy: calls[id] < 3 ? 429 : 200, gone: 404, down: 503 }[id] ?? 200;
    response.statusCode = request.headers.authorization === "Bearer sesame" ? status : 401;
    response.end(JSON.stringify({ id, name: id.toUpperCase() }));
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");

  const files = { "ids.txt": "ada\nbusy\ngone\nada\ndown\ncut\na&id=b #c\n" };
  const { hibana, cwd } = recipeProject("calling-a-service.md", files, { API_TOKEN: "sesame" });
  const ended = await hibana("run", "enrich.ts", `http://127.0.0.1:${server.address().port}`);
  expect(ended).toEqual({ status: 0, stdout: "4 found, 2 failed\n", stderr: "" });
  expect(calls).toEqual({ ada: 1, busy: 3, gone: 1, down: 4, cut: 2, "a&id=b #c": 1 });
  const names = readJsonLines(join(cwd, "out/users")).map(({ name }) => name);
  expect(names.sort()).toEqual(["A&ID=B #C", "ADA", "BUSY", "CUT"]);
  const failures = readJsonLines(join(cwd, "out/failed")).map(({ record, error }) => [record, error.status]);
  expect(Object.fromEntries(failures)).toEqual({ gone: 404, down: 503 });
});
