import path from "node:path";
import { inBatches } from "../../src/core/batches.ts";
import { readShuffle } from "../../src/shuffle/read-shuffle.ts";
import { writeMapOutput } from "../../src/shuffle/write-map-output.ts";
import { drain } from "../kernels/rig.ts";

export function write(records, bucketing, context, { name = "map", batchSize = 1024, ...options } = {}) {
  const url = path.join(context.folder, name);
  const allOptions = { bucketing, url, inlineBytes: 0, compress: false, ...options };
  return writeMapOutput(inBatches(records, batchSize), allOptions, context);
}

export function blocksOf(outputs, bucket, needsFilter = false) {
  return outputs.flatMap(({ data, offsets }, map) => {
    const [start, end] = [offsets[bucket], offsets[bucket + 1]];
    if (start === end) return [];
    return [{ map, data: typeof data === "string" ? data : data.subarray(start, end), start, end, needsFilter }];
  });
}

export function read(blocks, context, options = { partition: 0, numPartitions: 1 }) {
  return drain(readShuffle(blocks, options, context));
}

export async function bucketsOf(output, context) {
  const buckets = [];
  for (let bucket = 0; bucket < output.offsets.length - 1; bucket++) {
    buckets.push(await read(blocksOf([output], bucket), context));
  }
  return buckets;
}
