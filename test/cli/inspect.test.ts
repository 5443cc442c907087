import { once } from "node:events";
import { symlinkSync } from "node:fs";
import { get } from "node:http";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { newProject, ROOT } from "./commands.ts";
import { Debugger, debug } from "./debugger.ts";

const ORDERS = "id,cents,note\n1,100,a b\n2,250,c d\n3,400,e f\n";

const TYPED = {
  "orders.csv": ORDERS,
  "tax.ts": `export interface Order { id: string; cents: string }

export function withTax(cents: number, rate: number): number {
  const tax: number = cents * rate;
  return cents + tax;
}
`,
  "job.ts": `import { createContext } from "hibana";
import { type Order, withTax } from "./tax.ts";

async function main(): Promise<void> {
  const sc = await createContext({ parallelism: 2 });
  const rates: Record<string, number> = { vat: 0.5 };
  const prices = sc.csvFile<Order>("orders.csv").map((order) => {
    const parts = String(order.cents);
    const [whole] = parts.split(".");
    const cents = Number(whole);
    return withTax(cents, rates.vat);
  });
  const total = await prices.sum();
  console.log(total);
}
`,
};

test.each([
  ["an ES module", "await main();"],
  ["CommonJS", "main();"],
])("TypeScript, as %s, stops in its functions and its driver, and can be stepped through", async (_, last) => {
  const project = newProject({ ...TYPED, "job.ts": TYPED["job.ts"] + last });
  const { client, ended } = await debug(project, "--inspect-brk=0", "job.ts");
  expect((await client.start()).reason).toBe("Break on start");
  expect(client.sourceOf("job.ts")).toBe(TYPED["job.ts"] + last);
  const inDriver = await client.breakAt("job.ts", "const prices");
  const inTask = await client.breakAt("job.ts", "const cents", "order.id == 2");

  expect(await client.go()).toMatchObject({ hitBreakpoints: [inDriver], stack: ["job.ts:7"] });
  expect((await client.go("Debugger.stepOver")).stack[0]).toBe("job.ts:13");
  const pause = await client.go();
  expect(pause).toMatchObject({ hitBreakpoints: [inTask], stack: ["job.ts:10"] });
  // The function reads only `cents`.
  const variables = await client.variables(pause.frame);
  expect(Object.keys(variables).filter((name) => name.startsWith("$"))).toEqual([]);
  expect(variables).toMatchObject({
    order: { id: "2", cents: "250", note: "c d" },
    whole: "250",
    rates: { vat: 0.5 },
  });

  expect((await client.go("Debugger.stepOver")).stack).toEqual(["job.ts:11"]);
  const inHelper = await client.go("Debugger.stepInto");
  expect(inHelper.stack).toEqual(["tax.ts:4", "job.ts:11"]);
  expect(await client.evaluate(inHelper.frame, "cents * rate")).toBe(125);
  expect(await client.evaluate(inHelper.callFrames[1], "order.note")).toBe("c d");
  const location = client.locate("tax.ts", "return cents");
  expect((await client.go("Debugger.continueToLocation", { location })).stack[0]).toBe("tax.ts:5");

  await client.breakAt("job.ts", "console.log");
  expect(await client.evaluate((await client.go()).frame, "total")).toBe(1125);
  expect(await client.go()).toBeUndefined();
  expect(await ended).toMatchObject({ status: 0, stdout: "1125\n" });
});

const PLAIN = `import { createContext } from "hibana";
const sc = await createContext({ parallelism: 3, taskTimeoutSeconds: 1, maxAttempts: 1 });
const factor = 10;
const scaled = sc.range(0, 6).map((n) => {
  const result = n * factor;
  if (n === 4) debugger;
  return result;
});
console.log(JSON.stringify(await scaled.glom().collect()));
const { attemptsFailed, speculativeAttempts } = sc.jobs[0];
console.log(attemptsFailed, speculativeAttempts);
`;
const PLAIN_OUTPUT = "[[0,10],[20,30],[40,50]]\n0 0\n";

test("a breakpoint set before the start stops for each record in turn, and a long pause changes nothing", async () => {
  const project = newProject({ "job.mjs": PLAIN });
  const { client, ended } = await debug(project, "job.mjs", "--inspect", "--inspect-port", "0");
  const breakpointId = await client.breakAt("job.mjs", "const result");
  const seen = [];
  for (let pause = await client.start(); ; pause = await client.go()) {
    seen.push([pause.stack, await client.evaluate(pause.frame, "[n, factor]")]);
    if (seen.length === 3) break;
  }
  expect(seen).toEqual([0, 1, 2].map((n) => [["job.mjs:5"], [n, 10]]));
  // This is longer than the time limit and the grace after it.
  await sleep(4000);
  await client.post("Debugger.removeBreakpoint", { breakpointId });

  const atStatement = await client.go();
  expect(atStatement.stack).toEqual(["job.mjs:6"]);
  expect(await client.variables(atStatement.frame)).toEqual({ n: 4, result: 40, factor: 10 });
  expect(await client.go()).toBeUndefined();
  expect(await ended).toMatchObject({ status: 0, stdout: PLAIN_OUTPUT });
  expect((await ended).stderr.trim().split("\n")).toHaveLength(2);
});

test("a debugger that leaves lets the job go on, and another can attach", async () => {
  const project = newProject({
    "job.mjs": `import { createContext } from "hibana";
      const sc = await createContext({ parallelism: 1 });
      const numbers = sc.range(0, 2).map((n) => {
        debugger;
        return n + 1;
      });
      console.log(await numbers.sum());
      while (!globalThis.mayGoOn) await new Promise((resolve) => setTimeout(resolve, 10));
      console.log(await numbers.collect());`,
  });
  const { client, url, output, ended } = await debug(project, "--inspect=0", "job.mjs");
  await client.start();
  await expect(Debugger.attach(url, project.cwd)).rejects.toThrow("409");
  await client.detach();
  await expect.poll(() => output.stdout, { timeout: 60_000 }).toBe("3\n");

  const second = await Debugger.attach(url, project.cwd);
  const pause = await second.go("Runtime.evaluate", { expression: "globalThis.mayGoOn = true" });
  expect(pause.stack).toEqual(["job.mjs:4"]);
  await second.detach();
  expect(await ended).toMatchObject({ status: 0, stdout: "3\n[ 1, 2 ]\n" });
});

test("methods, async functions and reducers stop too, and a package can be stepped into", async () => {
  const project = newProject({
    "job.mjs": `import { createContext } from "hibana";
      import dayjs from "dayjs";
      class Scaler {
        #factor = 3;
        scale(n) {
          return n * this.#factor;
        }
        apply(numbers) {
          return numbers.map((n) => this.scale(n));
        }
      }
      const sc = await createContext({ parallelism: 1 });
      const pairs = new Scaler().apply(sc.parallelize([1, 2])).map(async (n) => {
        await null;
        const date = dayjs("2026-01-01");
        return [date.year(), n];
      });
      const sums = pairs.reduceByKey((a, b) => {
        return a + b;
      });
      console.log(JSON.stringify(await sums.collect()));`,
  });
  symlinkSync(join(ROOT, "node_modules/dayjs"), join(project.cwd, "node_modules/dayjs"));
  const { client, ended } = await debug(project, "--inspect=0", "job.mjs");
  await client.breakAt("job.mjs", "return n * this", "n === 2");
  await client.breakAt("job.mjs", "const date", "n === 6");
  await client.breakAt("job.mjs", "return a + b");

  const inMethod = await client.start();
  expect(inMethod.stack).toEqual(["job.mjs:6", "job.mjs:9"]);
  expect(await client.evaluate(inMethod.frame, "this.#factor")).toBe(3);
  expect((await client.go()).stack).toEqual(["job.mjs:15"]);
  const { scriptId } = (await client.go("Debugger.stepInto")).frame.location;
  expect((await client.post("Debugger.getScriptSource", { scriptId })).scriptSource).toContain("Invalid Date");
  expect(await client.evaluate((await client.go()).frame, "[a, b]")).toEqual([3, 6]);
  expect(await client.go()).toBeUndefined();
  expect(await ended).toMatchObject({ status: 0, stdout: "[[2026,9]]\n" });
});

test("pausing on exceptions stops where a function throws, and the job then fails as usual", async () => {
  const project = newProject({
    "job.mjs": `import { createContext } from "hibana";
      const sc = await createContext({ parallelism: 1, maxAttempts: 1 });
      const parsed = sc.parallelize(["1", "{", "3"]).map((text) => {
        if (text === "1") debugger;
        return JSON.parse(text);
      });
      await parsed.count();`,
  });
  const { client, ended } = await debug(project, "--inspect=0", "job.mjs");
  await client.start();
  await client.post("Debugger.setPauseOnExceptions", { state: "all" });
  const pause = await client.go();
  expect(pause).toMatchObject({ reason: "exception", stack: ["job.mjs:5"], data: { className: "SyntaxError" } });
  expect(await client.evaluate(pause.frame, "text")).toBe("{");
  await client.post("Debugger.setPauseOnExceptions", { state: "none" });
  expect(await client.go()).toBeUndefined();
  expect(await ended).toMatchObject({ status: 1, stderr: expect.stringContaining("job.mjs:5") });
});

test("the pause button finds a function that never ends, and Ctrl-C ends the paused job", async () => {
  const project = newProject({
    "job.mjs": `import { createContext } from "hibana";
      const sc = await createContext({ parallelism: 1 });
      await sc.range(0, 1).map((n) => {
        debugger;
        for (;;) n++;
      }).count();`,
  });
  const { client, child, ended } = await debug(project, "--inspect=0", "job.mjs");
  await client.start();
  // Otherwise a quick first press could find the function still on its first line.
  await client.go("Debugger.stepOver");
  // Each press meets the driver at another moment.
  for (let press = 0; press < 40; press++) {
    await client.resume();
    expect((await client.go("Debugger.pause")).stack).toEqual(["job.mjs:5"]);
  }
  child.kill("SIGINT");
  expect((await ended).status).toBe("SIGINT");
});

test("the program is listed for editors, but not for a web page under another host name", async () => {
  const project = newProject({ "job.mjs": "" });
  const { url } = await debug(project, "--inspect=0", "job.mjs");
  const list = new URL("/json/list", url.replace("ws:", "http:"));
  expect(await (await fetch(list)).json()).toMatchObject([{ type: "node", webSocketDebuggerUrl: url }]);
  const [response] = await once(get(list, { headers: { host: "example.test" } }), "response");
  expect(response.resume().statusCode).toBe(404);
  await expect(Debugger.attach(`ws://${list.host}/guess`, project.cwd)).rejects.toThrow("404");
});

test("a port in use, another address and the lambda backend are refused", async () => {
  const project = newProject({ "job.mjs": PLAIN });
  const server = createServer().listen(0, "127.0.0.1").unref();
  await once(server, "listening");
  const refusal = (text: string) => ({ status: 2, stderr: expect.stringContaining(text) });
  const run = (...flags: string[]) => project.hibana("run", "job.mjs", ...flags);
  expect(await run(`--inspect=${server.address().port}`)).toMatchObject(refusal("--inspect-port"));
  expect(await run("--inspect=example.test:9229")).toMatchObject(refusal("Only 127.0.0.1"));
  expect(await run("--inspect=0", "--backend", "lambda")).toMatchObject(refusal("local backend"));
  server.close();
});
