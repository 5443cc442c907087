import { decodeValue } from "../codec/value.ts";
import { BATCH_RECORDS, type Batch, type Batches, type Pair } from "../core/batches.ts";
import type { ClassRegistry } from "../core/class-registry.ts";
import { HibanaError } from "../core/errors.ts";
import { poisson } from "../core/random.ts";
import { ValueMap } from "../core/value-map.ts";
import type { Kernel } from "../plan/operation.ts";
import { asPair, preview } from "./pair-check.ts";

/** Gives each record as many times as `timesOf` says, which is asked once for each record, in order. */
export async function* repeatEach(input: Batches, timesOf: (record: unknown) => number): AsyncGenerator<Batch> {
  for await (const batch of input) {
    let output: Batch = [];
    for (const record of batch) {
      for (let times = timesOf(record); times > 0; times--) {
        if (output.push(record) < BATCH_RECORDS) continue;
        yield output;
        output = [];
      }
    }
    if (output.length > 0) yield output;
  }
}

/** Gives a function that draws how many times to keep each record. */
export function sampler(
  kernel: Extract<Kernel, { seed: number }>,
  random: () => number,
  classes: ClassRegistry,
): (record: unknown) => number {
  if (kernel.type === "sampleRepeats") return () => poisson(random, kernel.fraction);
  if (kernel.type === "sampleSlice") {
    return () => {
      const draw = random();
      return Number(draw >= kernel.from && draw < kernel.to);
    };
  }
  const fractions = new ValueMap(decodeValue(kernel.fractions, classes) as Pair[]);
  return (record) => {
    const [key] = asPair(record);
    const fraction = fractions.get(key) as number | undefined;
    if (fraction === undefined) {
      throw new HibanaError(
        "BAD_ARGUMENT",
        `sampleByKey has no fraction for the key ${preview(key)}. Give it one, or 0.`,
      );
    }
    return kernel.repeats ? poisson(random, fraction) : Number(random() < fraction);
  };
}
