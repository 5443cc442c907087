import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";

const sources = readdirSync("src/api").map((name) => readFileSync(`src/api/${name}`, "utf8"));

test("the public types meet expectations.ts", () => {
  const tsc = spawnSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", "test/types"], {
    encoding: "utf8",
  });
  expect(tsc.stdout + tsc.stderr).toBe("");
  expect(tsc.status).toBe(0);
});

test("the API never says any", () => {
  const code = sources.join("").replace(/\/\*\*.*?\*\/|\/\/[^\n]*|"[^"\n]*"/gs, "");
  expect(code.match(/.*\bany\b.*/g)).toBeNull();
});

test("each public method has a doc comment with an example", async () => {
  const sc = await (await import("hibana")).createContext();
  const names = [sc, sc.emptyRdd()].flatMap(memberNames);
  await sc.stop();
  const documented = [...sources.join("").matchAll(/@example(?:(?!\*\/\n).)+\*\/\n\s+(?:async |get )?(\w+)/gs)];
  expect(names.length).toBeGreaterThan(100);
  expect(names.filter((name) => !documented.some((match) => match[1] === name))).toEqual([]);
});

function memberNames(object: object): string[] {
  const prototype = Object.getPrototypeOf(object);
  if (prototype === Object.prototype) return [];
  return [...Object.getOwnPropertyNames(prototype).filter((name) => name !== "constructor"), ...memberNames(prototype)];
}
