// What partition-to-prefix affinity is worth to an iterative job on Lambda.
import { createHash } from "node:crypto";
import { createContext } from "hibana";

/** The construct's default. */
const LANES = 8;
const RECORDS = 40_000;
const LATER_ITERATIONS = 5;

export interface AffinityFigures {
  readonly hitShare: number;
  readonly s3BytesRead: number;
}

export async function affinity(): Promise<void> {
  const [on, off] = [await laterIterations(true), await laterIterations(false)];
  const line = ({ hitShare, s3BytesRead }: AffinityFigures): string =>
    `${(100 * hitShare).toFixed(1)}% cache hits, ${s3BytesRead.toLocaleString("en")} bytes read from S3`;
  console.log(`${LATER_ITERATIONS} iterations after the first, over ${LANES} cached partitions on ${LANES} lanes`);
  console.log(`affinity on:  ${line(on)}`);
  console.log(`affinity off: ${line(off)}`);
  console.log(`S3 bytes, on against off: ${((100 * on.s3BytesRead) / off.s3BytesRead).toFixed(2)}%`);
}

/** Caches one partition for each lane, and then reads them all several times. */
export async function laterIterations(affinity: boolean, name?: string): Promise<AffinityFigures> {
  const sc = await createContext({ backend: "lambda", name, affinity, speculation: false, progress: false });
  try {
    const digests = sc
      .range(0, RECORDS, 1, LANES)
      .map((index) => createHash("sha256").update(String(index)).digest())
      .cache();
    for (let iteration = 0; iteration <= LATER_ITERATIONS; iteration++) {
      await digests.map((digest) => digest[iteration]).sum();
    }
    const total = (name: "cacheHits" | "s3BytesRead"): number =>
      sc.jobs.slice(1).reduce((sum, job) => sum + job[name], 0);
    return { hitShare: total("cacheHits") / (LANES * LATER_ITERATIONS), s3BytesRead: total("s3BytesRead") };
  } finally {
    await sc.stop();
  }
}
