import { join } from "node:path";
import { expect, test } from "vitest";
import { newContext, newFolder } from "../support/contexts.ts";

test("a save keeps the options that it was called with", async () => {
  const [sc, out] = [await newContext(), join(newFolder(), "out")];
  await sc.parallelize(["old"], 1).saveAsTextFile(out);
  const options = { overwrite: false };
  const saving = sc.parallelize(["new"], 1).saveAsTextFile(out, options);
  options.overwrite = true;
  await expect(saving).rejects.toMatchObject({ code: "OUTPUT_EXISTS" });
  expect(await sc.textFile(out).collect()).toEqual(["old"]);
});

test("an accumulator does not change what the driver adds to it", async () => {
  const sc = await newContext();
  const names = sc.accumulator<string[] | null>(null, (all, more) => (all?.push(...(more ?? [])) ? all : more));
  const one = ["a"];
  for (let times = 0; times < 3; times++) names.add(one);
  expect([names.value, one]).toEqual([["a", "a", "a"], ["a"]]);
});

test("stop disposes of every client of the driver, though one failed to open and one to close", async () => {
  const sc = await newContext();
  const unopened = sc.perWorker(
    () => Promise.reject(new Error("cannot open")),
    () => {},
  );
  const stuck = sc.perWorker(Object, () => Promise.reject(new Error("cannot close")));
  const sound = sc.perWorker(
    () => ({ isOpen: true }),
    (client) => Object.assign(client, { isOpen: false }),
  );
  await expect(unopened.value).rejects.toThrow("cannot open");
  expect([stuck.value, sound.value]).toEqual([{}, { isOpen: true }]);
  await expect(sc.stop()).rejects.toThrow("cannot close");
  expect(sound.value.isOpen).toBe(false);
});
