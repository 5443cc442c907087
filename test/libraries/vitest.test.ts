// The rest of the project is tested with vitest 3. These are the tests that a user of vitest 4 would write.
import { readFileSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { z } from "zod";
import { createContext } from "../../dist/index.js";
import { runCase } from "./run-case.js";

interface Row {
  id: string;
}

const sc = await createContext({ backend: "local", parallelism: 1, progress: false });
afterAll(() => sc.stop());

const Row = z.object({ id: z.uuid() });
const Strict = z.string().refine(() => {
  throw new Error("no"); // Thrown by a schema.
});
const rows = sc.parallelize<Row>([{ id: "9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d" }, { id: "7" }]);

function placeOf(comment: string) {
  const lines = readFileSync(import.meta.filename, "utf8").split("\n");
  return `vitest.test.ts:${lines.findIndex((line) => line.endsWith(`// ${comment}`)) + 1}`;
}

test("a top-level schema ships", async () => {
  expect(await rows.map((row) => Row.safeParse(row).success).collect()).toEqual([true, false]);
});

test("a refusal names the line of the variable", () => {
  const pending = Promise.resolve();
  const define = () =>
    rows.map((row) => {
      return [row, pending]; // Refused here.
    });
  expect(define).toThrow(`(${placeOf("Refused here.")})`);
});

test("a task's error names the line of the call and the line that threw", async () => {
  const fail = () => {
    throw new Error("no"); // Thrown here.
  };
  const failing = rows.map(fail); // Called here.
  const error = await failing.collect().catch((thrown) => thrown);
  expect(error.message).toContain(placeOf("Called here."));
  expect(error.cause.stack).toContain(`${placeOf("Thrown here.")}:`);
});

test("an error inside a schema's declaration names its line", async () => {
  const error = await rows
    .map(({ id }) => Strict.parse(id))
    .collect()
    .catch((thrown) => thrown);
  expect(error.cause.stack).toContain(`${placeOf("Thrown by a schema.")}:`);
});

test.each(["lodash", "lodash-es", "zod", "ajv-formats", "yup", "dayjs", "luxon", "big", "uuid"])("%s", async (name) => {
  const example = await import(`./cases/${name}.js`);
  expect(await runCase(example)).toEqual([example.expected, example.expected, example.expected]);
});
