import assert from "node:assert/strict";
import { setImmediate } from "node:timers/promises";
import { SimulatedDriver, type Tracer } from "./driver.ts";
import { Program } from "./program.ts";
import { type Census, World } from "./world.ts";

/** Far more than any seed that ends has needed. */
const MAX_STEPS = 200_000;
const SEEDS_BETWEEN_PAUSES = 100;

export interface Findings {
  readonly census: Census;
  readonly violation?: { readonly seed: number; readonly error: Error };
}

/** Throws if the scheduler breaks a rule. */
export function simulate(world: World, tracer?: Tracer) {
  const driver = new SimulatedDriver(world, tracer);
  new Program(world, driver).start();
  for (let steps = 0; world.clock.step(); steps++) assert.ok(steps < MAX_STEPS, "a request never ended");
  driver.checkNothingIsLeft();
}

/** Runs seeds in turn, as far as the first that finds a fault. */
export async function explore(firstSeed: number, seeds: number): Promise<Findings> {
  const census: Census = {};
  for (let seed = firstSeed; seed < firstSeed + seeds; seed++) {
    const world = new World(seed);
    try {
      simulate(world);
    } catch (error) {
      return { census, violation: { seed, error: error as Error } };
    }
    for (const [what, times] of Object.entries(world.census)) census[what] = (census[what] ?? 0) + times;
    // What a weak reference points to is freed only between turns of the event loop.
    if (seed % SEEDS_BETWEEN_PAUSES === 0) await setImmediate();
  }
  return { census };
}
