import { costOf } from "../../src/plan/prices.ts";
import { partBytesAt } from "../../src/storage/s3-writer.ts";
import { USD_PER_GB_SECOND } from "./aws.ts";
import { COMPRESSED, UNCOMPRESSED } from "./cpu-costs.ts";
import { driverLoad } from "./driver-load.ts";
import { modelSort, type SortScenario } from "./modelled-sort.ts";

const MB = 2 ** 20;
const TB = 1e12;
const CLOUDSORT_USD_PER_TB = 0.97;

const ENGINE = { cpu: COMPRESSED, splitBytes: 128 * MB, partBytes: partBytesAt(0), sampledShare: 1, prefixes: 32 };
const CHANGES = {
  "sampling 2% of each split": { sampledShare: 0.02 },
  "parts of 64 MB": { partBytes: 64 * MB },
  "no compression": { cpu: UNCOMPRESSED },
  "splits of 256 MB": { splitBytes: 256 * MB },
};

const rounded = (value: number): number => Number(value.toFixed(2));

function rowOf(changes: Partial<SortScenario>): Record<string, number | string> {
  const scenario = { ...ENGINE, bytes: TB, ...changes };
  const { seconds, usage, tasks } = modelSort(scenario);
  const usd = costOf(usage, USD_PER_GB_SECOND);
  return {
    tasks: tasks.join(" > "),
    seconds: Math.round(seconds),
    GETs: usage.s3Gets,
    PUTs: usage.s3Puts,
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
    "1 TB, one S3 partition": rowOf({ prefixes: 1 }),
  });

  console.log("1 TB, if the engine were changed (modelled)");
  const changes = [...Object.entries(CHANGES), ["all of these", Object.assign({}, ...Object.values(CHANGES))]];
  console.table(Object.fromEntries(changes.map(([name, change]) => [name, rowOf(change)])));
}
