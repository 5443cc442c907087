import type { Context } from "hibana";
import { expect, test, vi } from "vitest";
import { newContext, onLambda, shareContext } from "../support/contexts.ts";
import { call, callServer } from "./support/call-server.ts";

let sc: Context;
shareContext((context) => (sc = context), { maxAttempts: 1 });

class Counter {
  #count = 0;
  readonly #history: number[] = [];
  bump() {
    return ++this.#count;
  }
  history() {
    return this.#history;
  }
  get total() {
    return this.#count + this.#history.length;
  }
}

const original = () => ({
  list: [3, 1, 2],
  map: new Map([[1, 1]]),
  bytes: new Uint8Array(1),
  day: new Date(0),
  counter: new Counter(),
});
type Shared = ReturnType<typeof original>;

test.each<[string, (value: Shared) => unknown]>([
  ["sort", ({ list }) => list.sort()],
  ["an assignment", (value) => Object.assign(value, { list: [] })],
  ["Map.set", ({ map }) => map.set(1, 2)],
  ["a typed array", ({ bytes }) => bytes.fill(9)],
  ["a Date's setter", ({ day }) => day.setTime(9)],
  ["a #field", ({ counter }) => counter.bump()],
  ["an array in a #field", ({ counter }) => counter.history().push(1)],
])("a broadcast cannot be changed by %s", async (_, change) => {
  const shared = sc.broadcast(original());
  const values = sc.range(0, 1, 1, 1).map(() => shared.value);
  await expect(values.map(change).count()).rejects.toThrow(/broadcast.*read-only/s);
  const after = await values.first();
  expect([after, after.counter.total]).toEqual([original(), 0]);
});

test("a broadcast is a copy, made when it is defined", async () => {
  const names = ["before"];
  const shared = sc.broadcast(names);
  names[0] = "after";
  expect([
    shared.value[0],
    await sc
      .range(0, 1, 1, 1)
      .map((n) => shared.value[n])
      .first(),
  ]).toEqual(["before", "before"]);
});

test("workerInit and perWorker run once on each worker, and dispose runs at the end", async () => {
  const { url, seen } = await callServer();
  const own = await newContext({ workerInit: () => call(url, `init-${process.pid}`) });
  const connection = own.perWorker(
    async () => `${process.pid} ${await call(url, "open")}`,
    (name) => call(url, `close-${name.split(" ")[0]}`),
  );
  const names = own.range(0, 20, 1, 4).map(() => connection.value);
  const distinct = new Set([...(await names.collect()), ...(await names.collect())]);
  const pids = [...distinct].map((name) => name.split(" ")[0]);
  const pidsThatCalled = (prefix: string) =>
    seen.paths.filter((path) => path.startsWith(prefix)).map((path) => path.slice(prefix.length));
  expect(pidsThatCalled("init-").sort()).toEqual(pids.sort());
  await own.stop();
  // A driver cannot address a Lambda environment, so there it reaches only some.
  if (!onLambda) await vi.waitFor(() => expect(pidsThatCalled("close-").sort()).toEqual(pids));
});
