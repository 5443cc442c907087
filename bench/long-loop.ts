// Whether a long loop stays flat: the end of 1,000 iterations against their beginning.

import { mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { type Context, createContext, type Rdd } from "hibana";
import { MB } from "../src/core/units.ts";

const ITERATIONS = 1000;
const KEYS = 2000;
/** Each window spans several automatic checkpoints. The first is after the warm-up. */
const WINDOWS = { early: [100, 300], late: [800, 1000] } as const;
const STAGES_BETWEEN_SAMPLES = 7;

interface Shape {
  readonly actions: "each iteration" | "at the end";
  readonly cached: boolean;
}

interface Figures {
  readonly msPerIteration: number;
  readonly driverHeapMb: number;
  readonly storedMb: number;
}

export async function longLoop(): Promise<void> {
  for (const actions of ["each iteration", "at the end"] as const) {
    for (const cached of [false, true]) {
      const [early, late] = await measure({ actions, cached });
      const change = (name: keyof Figures, unit: string): string =>
        `${(late[name] / early[name]).toFixed(2)} (${early[name].toFixed(1)} to ${late[name].toFixed(1)} ${unit})`;
      console.log(
        `action ${actions}, ${cached ? "cached" : "not cached"}: late/early time ${change("msPerIteration", "ms")}, ` +
          `heap ${change("driverHeapMb", "MB")}, stored ${change("storedMb", "MB")}`,
      );
    }
  }
}

async function loop(sc: Context, { actions, cached }: Shape): Promise<void> {
  const weights = sc.range(0, KEYS, 1, 2).map((key): [number, number] => [key, 1 + (key % 3)]);
  const placed = weights.partitionBy(2).cache();
  let state: Rdd<[number, number]> = placed;
  for (let iteration = 0; iteration < ITERATIONS; iteration++) {
    const shift = sc.broadcast(iteration);
    state = state
      .join(placed)
      .map(([key, [value, weight]]): [number, number] => [(key + shift.value) % KEYS, value / 2 + weight])
      .reduceByKey((a, b) => a + b, 2);
    if (cached) state.cache();
    if (actions === "each iteration") await state.count();
  }
  await state.count();
}

/** Each iteration has one map stage, so those tell how far the loop is even when it is a single job. */
async function measure(shape: Shape): Promise<Figures[]> {
  const workDir = mkdtempSync(join(tmpdir(), "hibana-bench-"));
  const sc = await createContext({ parallelism: 2, progress: false, workDir });
  const windows = Object.values(WINDOWS).map(([first, last]) => ({ first, last, ms: 0, heap: 0, stored: [0] }));
  let iteration = 0;
  let sinceMs = performance.now();
  sc.on("stageStart", (_, stage) => {
    if (stage.kind !== "map") return;
    const window = windows.find(({ first, last }) => iteration > first && iteration <= last);
    if (window) {
      window.ms += performance.now() - sinceMs;
      if (iteration % STAGES_BETWEEN_SAMPLES === 0) window.stored.push(bytesIn(workDir));
      if (iteration === window.last) window.heap = heapBytesBeside(sc);
    }
    iteration++;
    sinceMs = performance.now();
  });
  try {
    await loop(sc, shape);
  } finally {
    await sc.stop();
    rmSync(workDir, { recursive: true });
  }
  return windows.map(({ first, last, ms, heap, stored }) => ({
    msPerIteration: ms / (last - first),
    driverHeapMb: heap / MB,
    storedMb: Math.max(...stored) / MB,
  }));
}

/** The live heap. The reports of ended jobs are let go first, as they grow by design. */
function heapBytesBeside(sc: Context): number {
  (sc.jobs as unknown[]).splice(0, sc.jobs.length - 1);
  setFlagsFromString("--expose-gc");
  runInNewContext("gc")();
  return process.memoryUsage().heapUsed;
}

/** Files and folders vanish while it looks. */
function bytesIn(path: string): number {
  try {
    const stats = statSync(path);
    return stats.isFile() ? stats.size : readdirSync(path).reduce((sum, name) => sum + bytesIn(join(path, name)), 0);
  } catch {
    return 0;
  }
}
