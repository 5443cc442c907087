import { afterEach, expect, test, vi } from "vitest";
import { discardTransactions, finishTransaction, Transaction } from "../../src/driver/commit/transaction.ts";
import { read } from "../read/reading.ts";
import { PausingDriver } from "./pausing-driver.ts";
import { contents, save, store } from "./saving.ts";

const APPEND = { append: true };
const linesIn = (dir) => read("text", dir, {}, store).catch((error) => error.message);
const never = () => false;

/** A log as a stream keeps one: numbered entries, each made by a conditional write. */
async function openLog(root, ownStore) {
  const entries = await ownStore.list(`${root}/log/entries`);
  const values = await Promise.all(entries.map(async ({ url }) => JSON.parse(await ownStore.read(url))));
  let next = entries.length;
  const nextUrl = () => `${root}/log/entries/${next}`;
  return {
    store: ownStore,
    dir: `${root}/log/saves`,
    name: "the test",
    committed: values.find(({ saves }) => saves)?.saves,
    async confirm() {
      if (await ownStore.stat(nextUrl())) throw new Error("another run");
    },
    async put(value) {
      const isWritten = await ownStore.writeIfAbsent(nextUrl(), Buffer.from(JSON.stringify(value)));
      if (isWritten) next++;
      return isWritten;
    },
  };
}

/** Runs one transaction, unless an earlier run has committed it. */
async function runOnce(root, ownStore, body) {
  const log = await openLog(root, ownStore);
  if (log.committed) await finishTransaction(log, log.committed);
  if (!(await log.put({}))) throw new Error("another run");
  await discardTransactions(log);
  if (log.committed) return;
  const transaction = new Transaction(log);
  try {
    await transaction.run(() => body({ store: ownStore }));
    if (!(await transaction.commit((saves) => log.put({ saves })))) throw new Error("another run");
  } catch (error) {
    await transaction.abort();
    throw error;
  }
}

async function expectTidy(root, at?) {
  const strays = Object.keys(await contents(root)).filter((path) => /_PENDING|_FENCE/.test(path));
  expect([strays, await store.listStaged(root)], at).toEqual([[], []]);
}

/** Appends and transactions whose driver stops, for a while or for good, at every `stride`th of its `methods`. */
export function transactionContract(newFolder: () => Promise<string>, methods = /./, stride = 1) {
  afterEach(() => vi.restoreAllMocks());

  async function atEachOperation(prepare, program, check) {
    for (let step = 0; ; step += stride) {
      const root = await newFolder();
      await prepare(root);
      let count = 0;
      const a = new PausingDriver((method) => methods.test(method) && count++ === step);
      const outcome = await a.run((ownStore) => program(root, ownStore));
      if (outcome !== "paused") return expect([outcome, step > 3]).toEqual(["saved", true]);
      await check(root, a, `A stopped at operation ${step}`);
    }
  }

  const withOld = async (root) => {
    await save("text", `${root}/rows`, [["old"]], APPEND);
    await save("text", `${root}/latest`, [["old"]]);
  };
  const body = (root, run) => async (more) => {
    await save("text", `${root}/rows`, [[`${run} 0`], [`${run} 1`]], APPEND, more);
    await save("text", `${root}/latest`, [[run]], { overwrite: true }, more);
  };
  const outputs = async (root) => [await linesIn(`${root}/rows`), await linesIn(`${root}/latest`)];
  const outputsOf = (run) => [["old", `${run} 0`, `${run} 1`], [run]];
  const runA = (root, ownStore) => runOnce(root, ownStore, body(root, "a"));

  test("a transaction takes effect once, whether its driver dies or wakes after a rerun", { timeout: 600_000 }, () =>
    atEachOperation(withOld, runA, async (root, a, at) => {
      const winner = (await openLog(root, store)).committed ? "a" : "b";
      for (const [index, lines] of (await outputs(root)).entries()) {
        if (Array.isArray(lines)) expect(lines, at).toEqual(winner === "a" ? outputsOf("a")[index] : ["old"]);
        else expect(lines, at).toMatch(/holds _PENDING/);
      }
      // The claims have not lapsed, and need not.
      await runOnce(root, store, body(root, "b"));
      expect(await outputs(root), at).toEqual(outputsOf(winner));
      expect(await store.listStaged(root), at).toEqual([]);
      expect(await a.wake(), at).toMatch(/^saved|another run/);
      expect(await outputs(root), at).toEqual(outputsOf(winner));
      await expectTidy(root, at);
    }),
  );

  test("a driver that wakes just before its successor commits cannot spoil that commit", { timeout: 600_000 }, () =>
    atEachOperation(withOld, runA, async (root, a, at) => {
      const log = await openLog(root, store);
      // Until A has written to the log, it is the later run.
      if (log.committed || (await store.list(`${root}/log/entries`)).length === 0) return;
      const b = new PausingDriver((method, url) => method === "writeIfAbsent" && url.endsWith("entries/2"));
      expect(await b.run((ownStore) => runOnce(root, ownStore, body(root, "b"))), at).toBe("paused");
      expect(await a.wake(), at).toMatch(/another run/);
      expect(await b.wake(), at).toBe("saved");
      expect(await outputs(root), at).toEqual(outputsOf("b"));
    }),
  );

  test("an append is whole or absent, and says which, when another takes over", { timeout: 600_000 }, () => {
    const now = Date.now;
    vi.spyOn(Date, "now").mockImplementation(() => now() + 90_000);
    return atEachOperation(
      (root) => save("text", root, [["old"]], APPEND),
      (root, ownStore) => save("text", root, [["a 0"], ["a 1"]], APPEND, { store: ownStore }),
      async (root, a, at) => {
        const atPause = await linesIn(root);
        if (Array.isArray(atPause)) expect([["old"], ["old", "a 0", "a 1"]], at).toContainEqual(atPause);
        await save("text", root, [["b"]], APPEND);
        // What readers were refused is rolled back, so that running a killed append again doubles nothing.
        expect(await linesIn(root), at).toEqual([...(Array.isArray(atPause) ? atPause : ["old"]), "b"]);
        const ofA = (await a.wake()) === "saved" ? ["a 0", "a 1"] : [];
        expect((await linesIn(root)).sort(), at).toEqual([...ofA, "b", "old"]);
        await expectTidy(root, at);
      },
    );
  });

  test("appends to one folder share a commit, and a failed one is left out", async () => {
    const root = await newFolder();
    await runOnce(root, store, async () => {
      await Promise.all([
        save("csv", `${root}/t`, [[{ a: 1 }]], APPEND),
        save("csv", `${root}/t`, [[{ b: 2, a: 3 }]], APPEND),
      ]);
      await expect(save("csv", `${root}/t`, [[{ a: 4 }], [{ a: [] }]], APPEND)).rejects.toThrow(/"a"/);
      await expect(save("csv", `${root}/t`, [[{ a: 5 }]], { overwrite: true })).rejects.toThrow(/Two saves/);
      expect(await store.listLevel(`${root}/t`, "part-")).toMatchObject({ objects: [] });
    });
    expect(await linesIn(`${root}/t`)).toEqual(["a", "1", "a,b", "3,2"]);
    await expectTidy(root);
  });

  test("a body that throws leaves nothing, and a save that it left behind is refused", async () => {
    const root = await newFolder();
    let [resume, late] = [() => {}, Promise.resolve()];
    const failing = runOnce(root, store, async () => {
      await save("text", `${root}/t`, [["a"]], APPEND);
      late = new Promise<void>((resolve) => (resume = resolve)).then(() => save("text", `${root}/t`, [["b"]], APPEND));
      throw new Error("no");
    });
    await expect(failing).rejects.toThrow("no");
    resume();
    await expect(late).rejects.toThrow(/after that function had returned/);
    expect(Object.keys(await contents(root))).toEqual(["log/entries/0"]);
    await expectTidy(root);
  });

  test("a commit whose answer was lost keeps other saves away until a rerun finishes it", async () => {
    const root = await newFolder();
    const log = await openLog(root, store);
    const transaction = new Transaction(log);
    await transaction.run(() => save("text", `${root}/t`, [["a"]], APPEND));
    const losingTheAnswer = (saves) => log.put({ saves }).then(() => Promise.reject(new Error("timeout")));
    await expect(transaction.commit(losingTheAnswer)).rejects.toThrow("timeout");
    await transaction.abort();
    for (const options of [APPEND, { overwrite: true }]) {
      await expect(save("text", `${root}/t`, [["b"]], options)).rejects.toThrow(/by the test was interrupted/);
    }
    await runOnce(root, store, never);
    expect(await linesIn(`${root}/t`)).toEqual(["a"]);
    await expectTidy(root);
  });
}
