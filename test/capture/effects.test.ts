import { createHash, randomUUID } from "node:crypto";
import fs, { appendFileSync, readFileSync } from "node:fs";
import { hostname } from "node:os";
import path from "node:path";
import lodash from "lodash";
import { expect, test } from "vitest";
import { SHARED_HANDLE } from "../../src/core/shared-handle.ts";
import { newShipper } from "./round-trip.ts";

const factsIn = ({ effects }) => Object.keys(effects).filter((name) => effects[name] === true);
const UNREAD = ["mayRead", "mayWrite", "runsUnreadCode"];
const CALLS = ["makesCalls", "mayRead", "mayWrite"];

const { now } = Date;
const jitter = () => Math.random();
const client = { [SHARED_HANDLE]: { kind: "perWorker", id: 1 } };
const days = new Intl.DateTimeFormat("en");

test.each([
  [(row) => new Date(row.now) instanceof Date && Math.max(Date.parse(row.at), 0), []],
  [(text) => createHash("md5").update(path.basename(text)).digest("hex"), []],
  [() => process.env.SET_NOWHERE, []],
  [(date) => days.format(date), []],
  [(x) => x + jitter(), ["usesRandom"]],
  [(name) => Math[name](1), ["runsUnreadCode"]],
  [() => randomUUID(), ["usesRandom"]],
  [() => new Date(), ["readsClock"]],
  [() => globalThis.Date.now() + performance.now(), ["readsClock"]],
  [() => [0].map(now), ["readsClock"]],
  [() => days.format(), ["mayRead"]],
  [() => Reflect.construct(Date, []), ["mayRead"]],
  [() => process.env.HOME, ["mayRead"]],
  [(name) => path.resolve(name), ["mayRead"]],
  [(file) => readFileSync(file), ["makesCalls", "mayRead"]],
  [(file) => appendFileSync(file, "x"), ["makesCalls", "mayWrite"]],
  [(file) => fs.promises.readFile(file), CALLS],
  [(url) => fetch(url), CALLS],
  [async (x) => x, ["makesCalls", "mayRead"]],
  [async (url) => fetch(url), CALLS],
  [async () => (await import("node:fs/promises")).rm("x"), ["makesCalls", ...UNREAD]],
  [(ms) => new Promise((done) => setTimeout(done, ms)), ["mayRead"]],
  [(text) => lodash.camelCase(text), UNREAD],
  [() => hostname(), UNREAD],
  [() => process.getBuiltinModule("fs"), UNREAD],
  [(name) => globalThis[name], UNREAD],
  [(code) => new Function(code)(), UNREAD],
  [() => client.value, UNREAD],
])("the effects of %s", (fn, expected) => {
  expect(factsIn(newShipper().ship(fn, "map"))).toEqual(expected);
});

test("a function may write through a method of its records", () => {
  class Order {
    save() {
      appendFileSync("orders", "x");
    }
  }
  const shipper = newShipper();
  shipper.classes.codecOf(Order.prototype);
  expect(factsIn(shipper.ship((order) => order.save(), "map"))).toEqual(["mayWrite"]);
});
