// duckdb-sql.ts WORKLOAD INPUT OUTPUT ROUNDS QUERY: runs a query of formats/workloads.ts, and prints as hibana.mjs does.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { answerOf, openDuckDb, sqlString } from "../formats/duckdb.ts";

const [, input, output, rounds, description] = process.argv.slice(2);
const { format, query, saveAs } = JSON.parse(description);
const duckDb = await openDuckDb();
const withInput = `WITH input AS (FROM read_${format}(${sqlString(join(input, "**"))})) ${query}`;

async function run(folder: string): Promise<string> {
  if (!saveAs) return answerOf(duckDb, withInput);
  mkdirSync(folder);
  await duckDb.run(`COPY (${withInput}) TO ${sqlString(join(folder, `part-0.${saveAs}`))} (FORMAT ${saveAs})`);
  return "saved";
}

console.log("ready");
for (let round = 0; round < Number(rounds); round++) console.log(`answer ${await run(join(output, String(round)))}`);
