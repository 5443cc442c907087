import { sequence } from "../../core/sequence.ts";
import { areRepresentative, samplesPerMap, samplingStride } from "../../operators/range-bounds.ts";
import { type PlanNode, partitionCount } from "../../plan/plan-node.ts";
import type { DrawnSample } from "../../plan/sink.ts";
import type { Job } from "../job.ts";

/** Fixed, so that a sort's bounds are the same in every run. */
const SAMPLING_SEED = 1;
/** Records take about this many times their encoded size on the heap, which is what a sample measures. */
const HEAP_BYTES_PER_RAW_BYTE = 2;

/** Keys to choose a sort's bounds from, and the raw size of its input. Reads only some partitions where that will do. */
export async function sampleKeys(
  input: PlanNode,
  partitions: number | undefined,
  job: Job,
): Promise<{ samples: DrawnSample[]; bytes: number }> {
  const all = sequence(partitionCount(input));
  const stride = samplingStride(all.length);
  const draw = async (sampled: readonly number[]): Promise<DrawnSample[]> => {
    const count = samplesPerMap(sampled.length, partitions ?? all.length);
    const stage = job.stage(
      input,
      { type: "drawSample", count, seed: SAMPLING_SEED, keysOnly: true },
      "sample sort keys",
    );
    return (await job.results<DrawnSample>(stage, sampled)).flat();
  };

  const first = all.filter((partition) => partition % stride === 0);
  const samples = await draw(first);
  if (stride === 1 || areRepresentative(samples)) {
    return { samples, bytes: (rawBytesOf(samples) * all.length) / (first.length || 1) };
  }
  const whole = samples.concat(await draw(all.filter((partition) => partition % stride !== 0)));
  return { samples: whole, bytes: rawBytesOf(whole) };
}

function rawBytesOf(samples: readonly DrawnSample[]): number {
  return samples.reduce((sum, { bytes }) => sum + bytes, 0) / HEAP_BYTES_PER_RAW_BYTE;
}
