import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { read } from "../read/reading.ts";
import { PausingDriver } from "./pausing-driver.ts";
import { attempt, begin, contents, put, store } from "./saving.ts";

class Driver extends PausingDriver {
  hasBegun = false;

  start({ dir, partitions, options }: Save): Promise<string> {
    return this.run(async (store) => {
      const saving = await begin("text", dir, options, { store });
      this.hasBegun = true;
      const parts = [];
      for (const [index, rows] of partitions.entries()) parts.push(await attempt(saving.spec(), index, rows));
      await saving.publish(parts);
    });
  }
}

interface Save {
  dir: string;
  partitions: unknown[][];
  options: object;
}

const OLD = { _SUCCESS: "", "part-00000": "old 0\n", "part-00001": "old 1\n", "part-00002": "old 2\n" };
const A = ["a 0", "a 1"];
const B = ["b 0", "b 1", "b 2"];
const atSecondPart = (method, url) => method === "publish" && url.includes("part-00001");
const plain = (dir, lines, overwrite = true) => ({
  dir,
  partitions: lines.map((line) => [line]),
  options: { overwrite },
});
const table = (dir, lines) => ({
  dir,
  partitions: lines.map((line) => [{ day: 1, line }]),
  options: { overwrite: true, partitionBy: ["day"] },
});

/** Each scenario prepares a folder, and gives the saves of driver A and of driver B. */
const SCENARIOS: Record<string, (dir: string) => Promise<Save[]>> = {
  "overwrites a folder": async (dir) => {
    await put(dir, OLD);
    return [plain(dir, A), plain(dir, B)];
  },
  "makes a first save": async (dir) => [plain(dir, A, false), plain(dir, B)],
  "finishes a dead driver's save": async (dir) => {
    await put(dir, OLD);
    await new Driver(atSecondPart).start(plain(dir, ["dead 0", "dead 1"]));
    return [plain(dir, A), plain(dir, B)];
  },
  "rolls back a dead driver's first save": async (dir) => {
    await new Driver(atSecondPart).start(plain(dir, ["dead 0", "dead 1"]));
    return [plain(dir, A, false), plain(dir, B)];
  },
  "replaces a broken folder": async (dir) => {
    await put(dir, { ...OLD, _PENDING: "damaged" });
    return [plain(dir, A), plain(dir, B)];
  },
  "overwrites the table around B's folder": async (dir) => {
    await put(`${dir}/day=1`, OLD);
    return [table(dir, A), plain(`${dir}/day=1`, B)];
  },
  "overwrites a folder in B's table": async (dir) => {
    await put(`${dir}/day=1`, OLD);
    return [plain(`${dir}/day=1`, A), table(dir, B)];
  },
};

/**
 * Driver A stops at each of its storage operations in turn, and driver B then saves to the same place.
 * For a slower store, `methods` picks the kinds of operation at which A stops, and `scenarios` what A does.
 */
export function takeoverContract(newFolder: () => Promise<string>, methods = /./, scenarios = /./) {
  beforeEach(() => {
    // Every claim looks lapsed, so that only the fence protects the data.
    const now = Date.now;
    vi.spyOn(Date, "now").mockImplementation(() => now() + 90_000);
  });
  afterEach(() => vi.restoreAllMocks());
  const linesIn = (dir) => read("text", dir, {}, store).catch((error) => error.message);

  async function atEachOperation(scenario: string, check: (a: Driver, saves: Save[], at: string) => Promise<void>) {
    for (let step = 0; ; step++) {
      const saves = await SCENARIOS[scenario](`${await newFolder()}/out`);
      let count = 0;
      const a = new Driver((method) => methods.test(method) && count++ === step);
      const outcome = await a.start(saves[0]);
      if (outcome !== "paused") return expect([outcome, step > 3]).toEqual(["saved", true]);
      await check(a, saves, `A stopped at operation ${step}`);
    }
  }

  describe.each(Object.keys(SCENARIOS).filter((name) => scenarios.test(name)))(
    "driver A %s",
    { timeout: 600_000 },
    (scenario) => {
      test("and wakes after B has saved", () =>
        atEachOperation(scenario, async (a, [ofA, ofB], at) => {
          const [hadBegun, linesAtPause] = [a.hasBegun, await linesIn(ofA.dir)];
          const outcomeOfB = await new Driver(() => false).start(ofB);
          if (ofA.dir !== ofB.dir && outcomeOfB.includes("interrupted while it was publishing")) {
            // Only a save to the same folder repairs it. A has lost its fence, and its rerun does that.
            expect(await a.wake(), at).toMatch(/taken over/);
            expect(await new Driver(() => false).start(ofA), at).toBe("saved");
            return expect(await linesIn(ofA.dir), at).toEqual(A);
          }
          expect(outcomeOfB, at).toBe("saved");
          const leftByB = await contents(ofB.dir);
          const outcomeOfA = await a.wake();
          if (outcomeOfA === "saved" && !hadBegun) {
            // A had not got as far as taking the folder, so it is the later save.
            return expect(await linesIn(ofA.dir), at).toEqual(A);
          }
          if (outcomeOfA === "saved") expect(linesAtPause, at).toEqual(A);
          else expect(outcomeOfA, at).toMatch(/taken over|already exists/);
          const without = (files, names) => Object.entries(files).filter(([path]) => !names.test(path));
          // A removes its own delete notice when it wakes.
          expect(without(await contents(ofB.dir), /_SAVING-/), at).toEqual(without(leftByB, /_SAVING-|_DELETING-/));
          expect(await linesIn(ofB.dir), at).toEqual(B);
          expect(await store.listStaged(ofB.dir), at).toEqual([]);
        }));
    },
  );

  test("a driver that wakes while its successor publishes cannot expose or spoil it", { timeout: 600_000 }, () =>
    atEachOperation("overwrites a folder", async (a, [, ofB], at) => {
      if (!a.hasBegun) return;
      const b = new Driver((method, url) => b.hasBegun && atSecondPart(method, url));
      expect(await b.start(ofB), at).toBe("paused");
      await a.wake();
      expect(await linesIn(ofB.dir), at).toMatch(/holds _PENDING/);
      expect(await store.stat(`${ofB.dir}/_SUCCESS`), at).toBeUndefined();
      expect(await b.wake(), at).toBe("saved");
      expect(await linesIn(ofB.dir), at).toEqual(B);
    }),
  );

  test("nor can it where deletes ignore their ETag, even if the successor then dies", { timeout: 600_000 }, () =>
    atEachOperation("overwrites a folder", async (a, [, ofB], at) => {
      if (!a.hasBegun) return;
      const b = new Driver((method, url) => b.hasBegun && atSecondPart(method, url));
      expect(await b.start(ofB), at).toBe("paused");
      a.ignoresEtags = true;
      await a.wake();
      expect(await linesIn(ofB.dir), at).toMatch(/holds _PENDING/);
      expect(await linesIn(`${ofB.dir}/part-*`), at).toMatch(/holds _PENDING/);
      await (await begin("text", ofB.dir, { overwrite: true })).abort();
      expect(await linesIn(ofB.dir), at).toEqual(B);
    }),
  );

  test.each(["rolled back", "found broken"])(
    "a save that was %s cannot publish while its successor does",
    async (fate) => {
      const dir = `${await newFolder()}/out`;
      const a = new Driver(atSecondPart);
      await a.start(plain(dir, A, false));
      if (fate === "found broken") await put(dir, { _PENDING: "damaged" });
      const b = new Driver((method, url) => b.hasBegun && method === "publish" && url.endsWith("_SUCCESS"));
      expect(await b.start(plain(dir, B, fate === "found broken"))).toBe("paused");
      expect(await a.wake()).toMatch(/taken over/);
      expect(await b.wake()).toBe("saved");
      expect(await linesIn(dir)).toEqual(B);
    },
  );

  test("a killed driver never shows a mix, and the next save removes all that it left", { timeout: 600_000 }, () =>
    atEachOperation("overwrites a folder", async (_a, [{ dir }], at) => {
      // The driver shares this process, so the system must be made to say that it has died.
      vi.spyOn(process, "kill").mockImplementation(() => {
        throw Object.assign(new Error("No such process"), { code: "ESRCH" });
      });
      const whole = [["old 0", "old 1", "old 2"], A];
      const atDeath = await linesIn(dir);
      if (!String(atDeath).includes("holds _PENDING")) expect(whole, at).toContainEqual(atDeath);
      await (await begin("text", dir, { overwrite: true })).abort();
      expect(await linesIn(dir), at).toEqual(Array.isArray(atDeath) ? atDeath : A);
      expect(
        Object.keys(await contents(dir)).filter((path) => !path.startsWith("part-")),
        at,
      ).toEqual(["_SUCCESS"]);
      expect(await store.listStaged(dir), at).toEqual([]);
    }),
  );
}
