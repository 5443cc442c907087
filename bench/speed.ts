// Hibana's first job in a new process, beside a peer's second, warm one. Both have two cores.
import { type EngineCommand, HIBANA, pySpark, scalaSpark } from "./engines.ts";
import { type DataSetName, ensureInputs } from "./inputs.ts";
import { timedRun } from "./timed-run.ts";

const WORKLOADS: Record<string, DataSetName[]> = {
  wordcount: ["prose"],
  sort: ["records"],
  join: ["orders", "customers"],
  groupby: ["scores"],
  pagerank: ["links"],
  logreg: ["points"],
};

export const rounded = (value: number): number => Number(value.toFixed(2));

export const besideSpark = (scale: number): Promise<void> => compare(scalaSpark(), Object.keys(WORKLOADS), scale);
export const besidePySpark = (scale: number): Promise<void> => compare(pySpark(), Object.keys(WORKLOADS), scale);
/** From process start to a first result, and 10,000 empty tasks. */
export const overheads = (): Promise<void> => compare(scalaSpark(), ["startup", "tasks"], 1);

export const SMALL_WORKERS = { workerMemoryMb: 256 };

/** Ten times the data should take about ten times as long, in small workers. */
export async function growth(scale: number): Promise<void> {
  const rows: Record<string, object> = {};
  for (const [workload, dataSets] of Object.entries(WORKLOADS)) {
    const secondsAt = async (size: number): Promise<number> =>
      (await timedRun(HIBANA, { workload, inputs: ensureInputs(dataSets, size), rounds: 1, options: SMALL_WORKERS }))
        .lastRoundSeconds;
    const [small, large] = [await secondsAt(scale), await secondsAt(10 * scale)];
    rows[workload] = { "input, s": rounded(small), "ten times, s": rounded(large), ratio: rounded(large / small) };
  }
  console.table(rows);
}

async function compare(peer: EngineCommand, workloads: readonly string[], scale: number): Promise<void> {
  const rows: Record<string, object> = {};
  let product = 1;
  for (const workload of workloads) {
    const inputs = ensureInputs(WORKLOADS[workload] ?? [], scale);
    const ours = await timedRun(HIBANA, { workload, inputs, rounds: 1 });
    const theirs = await timedRun(peer, { workload, inputs, rounds: 2 });
    if (ours.answer !== theirs.answer)
      throw new Error(`${workload}: Hibana gave ${ours.answer}, and the peer ${theirs.answer}`);
    const measure = workload === "startup" ? "firstAnswerSeconds" : "lastRoundSeconds";
    const ratio = theirs[measure] / ours[measure];
    product *= ratio;
    rows[workload] = {
      "Hibana, s": rounded(ours[measure]),
      "peer, s": rounded(theirs[measure]),
      ratio: rounded(ratio),
      answer: ours.answer,
    };
  }
  console.table(rows);
  console.log(`Same answers. Geometric mean of the ratios: ${rounded(product ** (1 / workloads.length))}`);
}
