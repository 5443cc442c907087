// Hibana's first job on JSON Lines, CSV and Parquet files, beside the second, warm query of an SQL engine.
import { join } from "node:path";
import { duckDbSql, type EngineCommand, HIBANA_ON_FORMATS, sparkSql } from "../engines.ts";
import { rounded, SMALL_WORKERS } from "../speed.ts";
import { type Timing, timedRun } from "../timed-run.ts";
import { answerOf, openDuckDb, sqlString } from "./duckdb.ts";
import { ensureInput, INPUTS } from "./inputs.ts";
import { WORKLOADS } from "./workloads.ts";

const MOST_GROWTH = 13;

export const besideSparkSql = (scale: number): Promise<void> => compare(sparkSql(), scale);
export const besideDuckDb = (scale: number): Promise<void> => compare(duckDbSql(), scale);

async function compare(peer: EngineCommand, scale: number): Promise<void> {
  const rows: Record<string, object> = {};
  let product = 1;
  for (const workload of Object.keys(WORKLOADS)) {
    const [ours, theirs] = [await runHibana(workload, scale), await runPeer(peer, workload, scale, 2)];
    checkAnswers(workload, ours, theirs);
    const ratio = theirs.lastRoundSeconds / ours.lastRoundSeconds;
    product *= ratio;
    rows[workload] = {
      "Hibana, s": rounded(ours.lastRoundSeconds),
      "peer, s": rounded(theirs.lastRoundSeconds),
      ratio: rounded(ratio),
      answer: ours.answer,
    };
  }
  console.table(rows);
  console.log(`Same answers. Geometric mean of the ratios: ${rounded(product ** (1 / Object.keys(rows).length))}`);
}

/** Fails if ten times the input takes more than 13 times as long in small workers. DuckDB checks the answers. */
export async function formatGrowth(scale: number): Promise<void> {
  const rows: Record<string, object> = {};
  const tooSlow: string[] = [];
  for (const workload of Object.keys(WORKLOADS)) {
    const secondsAt = async (size: number): Promise<number> => {
      const ours = await runHibana(workload, size, SMALL_WORKERS);
      checkAnswers(workload, ours, await runPeer(duckDbSql(), workload, size, 1));
      return ours.lastRoundSeconds;
    };
    const [small, large] = [await secondsAt(scale), await secondsAt(10 * scale)];
    rows[workload] = { "input, s": rounded(small), "ten times, s": rounded(large), ratio: rounded(large / small) };
    if (large / small > MOST_GROWTH) tooSlow.push(workload);
  }
  console.table(rows);
  if (tooSlow.length > 0) throw new Error(`These took over ${MOST_GROWTH} times as long: ${tooSlow.join(", ")}`);
  console.log(`Same answers as DuckDB. None took over ${MOST_GROWTH} times as long.`);
}

async function runHibana(workload: string, scale: number, options?: object): Promise<Timing> {
  const inputs = await ensureInput(WORKLOADS[workload].input, scale);
  const digestOfSaved = (folder: string): Promise<string> => digestOfRows(folder, workload);
  return timedRun(HIBANA_ON_FORMATS, { workload, inputs, rounds: 1, options, digestOfSaved });
}

async function runPeer(peer: EngineCommand, workload: string, scale: number, rounds: number): Promise<Timing> {
  const { input, query, saveAs } = WORKLOADS[workload];
  const { format, schema } = INPUTS[input];
  const inputs = await ensureInput(input, scale);
  const digestOfSaved = (folder: string): Promise<string> => digestOfRows(folder, workload);
  return timedRun(peer, { workload, inputs, rounds, options: { format, schema, query, saveAs }, digestOfSaved });
}

function checkAnswers(workload: string, ours: Timing, theirs: Timing): void {
  if (ours.answer === theirs.answer) return;
  throw new Error(`${workload}: Hibana gave ${ours.answer}, and the peer ${theirs.answer}`);
}

/** Covers every saved value, whatever the order of the rows and the width that an engine chose for a number. */
async function digestOfRows(folder: string, workload: string): Promise<string> {
  const files = sqlString(join(folder, "part-*"));
  const rows = `read_${WORKLOADS[workload].saveAs}(${files})`;
  const duckDb = await openDuckDb();
  try {
    const columns = (await duckDb.runAndReadAll(`DESCRIBE FROM ${rows}`)).getRows().map(([name, type]) => {
      if (String(type).startsWith("TIMESTAMP")) return `epoch_ms("${name}")`;
      return type === "VARCHAR" ? `"${name}"` : `"${name}"::DOUBLE`;
    });
    return await answerOf(duckDb, `SELECT count(*), hex(bit_xor(hash(${columns}))) FROM ${rows}`);
  } finally {
    duckDb.closeSync();
  }
}
