import { MB } from "../../src/core/units.ts";
import { costOf } from "../../src/plan/prices.ts";
import { partBytesAt } from "../../src/storage/s3-writer.ts";
import { UPLOAD_PART_MEMORY_SHARE } from "../../src/worker/host.ts";
import { FUNCTION_GB, USD_PER_GB_SECOND } from "./aws.ts";
import { CPU_COSTS } from "./cpu-costs.ts";
import { driverLoad } from "./driver-load.ts";
import { modelSort, type SortScenario } from "./modelled-sort.ts";

const TB = 1e12;
const CLOUDSORT_USD_PER_TB = 0.97;

const partBytes = partBytesAt(0, FUNCTION_GB * 1024 * MB * UPLOAD_PART_MEMORY_SHARE);
const ENGINE = { cpu: CPU_COSTS, partBytes, isClustered: false, prefixes: 32 };

const rounded = (value: number): number => Number(value.toFixed(2));

function rowOf(changes: Partial<SortScenario>): Record<string, number | string> {
  const scenario = { ...ENGINE, bytes: TB, ...changes };
  const { seconds, usage, refusals, tasks } = modelSort(scenario);
  const usd = costOf(usage, USD_PER_GB_SECOND);
  return {
    tasks: tasks.join(" > "),
    seconds: Math.round(seconds),
    GETs: usage.s3Gets,
    PUTs: usage.s3Puts,
    refused: refusals,
    $: rounded(usd),
    requests: `${Math.round((100 * costOf(usage, 0)) / usd)}%`,
    "$ a TB": rounded((usd * TB) / scenario.bytes),
    "× CloudSort": rounded((usd * TB) / scenario.bytes / CLOUDSORT_USD_PER_TB),
  };
}

export async function scaleModel(): Promise<void> {
  console.log("The driver's planning and scheduling (measured)");
  console.table(driverLoad());

  console.log(`A sort at a concurrency of 1,000 (modelled). CloudSort's record is $${CLOUDSORT_USD_PER_TB} a TB.`);
  console.table({
    "100 GB": rowOf({ bytes: TB / 10 }),
    "1 TB": rowOf({}),
    "10 TB": rowOf({ bytes: 10 * TB }),
    "1 TB, clustered by key": rowOf({ isClustered: true }),
    "1 TB, one S3 partition": rowOf({ prefixes: 1 }),
    "1 TB, merge with no CPU time": rowOf({ cpu: { ...CPU_COSTS, merge: 0 } }),
    "1 TB, no CPU time at all": rowOf({ cpu: { ...CPU_COSTS, sample: 0, map: 0, merge: 0, reduce: 0 } }),
  });
}
