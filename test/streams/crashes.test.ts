// A driver is killed or paused at each storage operation of a batch in turn, and other drivers go on.
import { cpSync, rmSync } from "node:fs";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { type Context, createContext } from "../../src/api/context.ts";
import { internalsOf } from "../../src/api/method-call.ts";
import { seededRandom } from "../../src/core/random.ts";
import { add, put, store } from "../engine/support/streams-contract.ts";
import { newFolder } from "../support/contexts.ts";

const SEED = Number(process.env.PROPERTY_SEED ?? 2);
const ROUNDS = Number(process.env.PROPERTY_RUNS ?? 30);
const OPERATIONS = ["stat", "list", "listLevel", "listStaged", "read", "write", "writeIfAbsent", "publish", "discard"];

/** A context whose storage operations below one folder can be held up from a chosen one on, or made to fail. */
class Driver {
  operations = 0;
  readonly sc: Context;
  readonly #running = new Set<Promise<unknown>>();
  #folder = "";
  #stopsAt = Number.POSITIVE_INFINITY;
  #onStop = () => {};
  #fate: Promise<void> = Promise.resolve();

  constructor(sc: Context) {
    this.sc = sc;
    const own = internalsOf(sc.emptyRdd()).driver.backend.store;
    for (const name of [...OPERATIONS, "deleteFolder"]) {
      const original = own[name].bind(own);
      own[name] = (target, ...rest) => this.#step(target.url ?? target, () => original(target, ...rest));
    }
    own.delete = async (urls, options) => {
      for (const url of urls) await this.#step(url, () => store.delete([url], options));
    };
  }

  /** Starts a run, and resolves when it has stopped before this operation or has ended. */
  async runUntil(dir: string, operation: number) {
    let [wake, kill] = [() => {}, (_: Error) => {}];
    this.#fate = new Promise((resolve, reject) => ([wake, kill] = [resolve, reject]));
    this.#fate.catch(() => {});
    [this.#folder, this.#stopsAt, this.operations] = [dir, operation, 0];
    const stopped = new Promise<void>((resolve) => (this.#onStop = resolve));
    const outcome = pass(this.sc, dir)
      .then(() => "finished")
      .catch((error) => (error.code === "STREAM_IN_USE" ? "overtaken" : String(error)))
      .finally(() => (this.#folder = ""));
    await Promise.race([stopped, outcome]);
    return {
      wake: () => {
        wake();
        return outcome;
      },
      kill: () => {
        kill(new Error("killed"));
        return outcome;
      },
    };
  }

  async #step(url: string, work: () => Promise<unknown>) {
    if (this.#folder === "" || !url.startsWith(this.#folder)) return work();
    if (this.operations++ >= this.#stopsAt) {
      void Promise.allSettled(this.#running).then(this.#onStop);
      await this.#fate;
    }
    const running = work();
    this.#running.add(running);
    return running.finally(() => this.#running.delete(running));
  }
}

function pass(sc: Context, dir: string) {
  return sc.stream({ dir: `${dir}/stream`, input: `${dir}/in` }, async (batch) => {
    const ones = sc.textFile(batch.files).map((word): [string, number] => [word, 1]);
    const totals = batch.reduceByKey("counts", ones, add).map(([word, total]) => `${word}=${total}`);
    await totals.saveAsTextFile(`${dir}/totals`, { append: true });
    await ones.keys().saveAsTextFile(`${dir}/latest`, { overwrite: true });
  });
}

/** What any reader of the files would find. */
async function linesIn(folder: string) {
  const parts = (await store.list(folder)).filter(({ url }) => url.startsWith(`${folder}/part-`));
  const texts = await Promise.all(parts.map(({ url }) => store.read(url)));
  return texts.join("").split("\n").filter(Boolean).sort();
}

async function resultsIn(dir: string) {
  const counts = Object.fromEntries(await third.streamState<string, number>(`${dir}/stream`, "counts").collect());
  const pending = (await store.list(dir)).filter(({ url }) => url.endsWith("_PENDING"));
  return { counts, totals: await linesIn(`${dir}/totals`), latest: await linesIn(`${dir}/latest`), pending };
}

const CLEAN = { counts: { x: 2, y: 1, z: 1 }, totals: ["x=1", "x=2", "y=1", "z=1"], latest: ["x", "z"], pending: [] };
/** The same, after one more batch. */
const LATER = { ...CLEAN, counts: { x: 3, y: 1, z: 1 }, totals: ["x=1", "x=2", "x=3", "y=1", "z=1"], latest: ["x"] };

let first: Driver;
let second: Driver;
let third: Context;

beforeAll(async () => {
  // A driver that is killed by failing its operations warns that it could not clean up.
  vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  const start = () => createContext({ progress: false, parallelism: 1 });
  [first, second, third] = [new Driver(await start()), new Driver(await start()), await start()];
});
afterAll(() => Promise.all([first.sc, second.sc, third].map((sc) => sc.stop())));

/** Gives a stream that has one batch behind it and one to do, a way to set it back so, and the batch's operations. */
async function prepare() {
  const [dir, copy] = [newFolder(), newFolder()];
  await put(`${dir}/in/a.txt`, "x\ny\n");
  await pass(third, dir);
  await put(`${dir}/in/b.txt`, "x\nz\n");
  cpSync(dir, copy, { recursive: true });
  const reset = () => {
    for (const name of ["stream", "totals", "latest", "in/c.txt"])
      rmSync(`${dir}/${name}`, { recursive: true, force: true });
    for (const name of ["stream", "totals", "latest"]) cpSync(`${copy}/${name}`, `${dir}/${name}`, { recursive: true });
  };
  await first.runUntil(dir, Number.POSITIVE_INFINITY);
  expect(await resultsIn(dir)).toEqual(CLEAN);
  expect(first.operations).toBeGreaterThan(40);
  return { dir, reset, operations: first.operations };
}

test("a driver that is killed, or paused while another goes on, at any operation changes no result", async () => {
  const { dir, reset, operations } = await prepare();
  const outcomes = new Set<string>();
  for (let operation = 0; operation < operations; operation++) {
    reset();
    // Until it wakes, a paused driver is the same as a dead one.
    const paused = await first.runUntil(dir, operation);
    await pass(third, dir);
    expect(await resultsIn(dir), `killed at operation ${operation}`).toEqual(CLEAN);

    // One more batch deletes the log entries that stood in the paused driver's way.
    await put(`${dir}/in/c.txt`, "x\n");
    await pass(third, dir);
    outcomes.add(await paused.wake());
    expect(await resultsIn(dir), `woken at operation ${operation}`).toEqual(LATER);
  }
  expect(outcomes).toEqual(new Set(["finished", "overtaken"]));
}, 600_000);

test(`two drivers that stop at random operations, and wake or die in any order, change no result (seed ${SEED})`, async () => {
  const { dir, reset, operations } = await prepare();
  const random = seededRandom(SEED);
  const below = (bound: number) => Math.floor(random() * bound);
  for (let round = 0; round < ROUNDS; round++) {
    reset();
    const runs = [await first.runUntil(dir, below(operations)), await second.runUntil(dir, below(operations))];
    if (below(2) === 0) runs.reverse();
    const fates = runs.map(() => (below(3) === 0 ? "kill" : "wake"));
    const outcomes = [await runs[0][fates[0]](), await runs[1][fates[1]]()];
    if (fates.includes("kill")) await pass(third, dir);
    else expect(outcomes.sort().join(), `round ${round}`).toMatch(/^finished,(finished|overtaken)$/);
    expect(await resultsIn(dir), `round ${round}`).toEqual(CLEAN);
  }
}, 600_000);
