import type { SchedulerSettings } from "../../src/scheduler/protocol.ts";
import type { Dice } from "./dice.ts";

/** The chance of each fault. A seed turns on only some, so that one fault does not always hide another. */
export function drawWeather(dice: Dice) {
  const sometimes = (...chances: number[]) => (dice.chance(0.35) ? dice.pick(chances) : 0);
  return {
    crash: sometimes(0.02, 0.1),
    userError: sometimes(0.02, 0.1),
    fatalError: sometimes(0, 0, 0.01),
    lostReply: sometimes(0.03, 0.2),
    lateReply: sometimes(0.05, 0.2),
    straggler: sometimes(0.05, 0.15),
    throttle: sometimes(0.05, 0.3),
    vanishedObject: dice.pick([0, 0.03, 0.1, 0.2]),
    vanishedBlock: sometimes(0.05, 0.2),
    blockTooLarge: sometimes(0.1),
    continuation: sometimes(0.1, 0.4),
    deferral: sometimes(0.3),
    /** The last partition of every stage throws, every time. */
    poisoned: dice.chance(0.02),
    longestTaskMs: dice.pick([5, 300, 300, 300]),
    concurrency: dice.chance(0.2) ? dice.between(1, 3) : Number.POSITIVE_INFINITY,
    /** The platform refuses everything until then. */
    outageMs: dice.chance(0.03) ? dice.pick([1000, 20_000, Number.POSITIVE_INFINITY]) : 0,
  };
}

export type Weather = ReturnType<typeof drawWeather>;

export function drawSettings(dice: Dice): SchedulerSettings {
  const parallelism = dice.pick([1, 2, 3, 4, 8, 16]);
  const pooled = dice.chance(0.4);
  return {
    parallelism,
    lanes: pooled ? dice.between(1, 4) : parallelism,
    slotsPerLane: pooled ? Number.POSITIVE_INFINITY : 1,
    affinity: dice.chance(0.85),
    maxAttempts: dice.pick([1, 2, 4, 4, 4, 4]),
    speculation: dice.chance(0.8),
    sharedInvocationBytes: dice.pick([0, 40, 400]),
    maxCostUsd: dice.chance(0.05) ? dice.between(1, 40) : Number.POSITIVE_INFINITY,
    usdPerInvocation: 0.25,
    usdPerInvocationSecond: 1,
  };
}
