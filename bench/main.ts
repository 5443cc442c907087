// npm run bench [-- NAME... [--scale N]]. docs/performance.md has the method and the current figures.
import { execFileSync } from "node:child_process";
import { availableParallelism, cpus } from "node:os";
import { parseArgs } from "node:util";

const { values, positionals: asked } = parseArgs({ options: { scale: { type: "string" } }, allowPositionals: true });
/** This multiplies the sizes of the inputs, except those of `overheads`, `memory`, `loop`, `model` and `affinity`. */
const scale = Number(values.scale ?? 1);

const BENCHMARKS: Record<string, () => Promise<void>> = {
  spark: async () => (await import("./speed.ts")).besideSpark(scale),
  pyspark: async () => (await import("./speed.ts")).besidePySpark(scale),
  "spark-sql": async () => (await import("./formats/formats.ts")).besideSparkSql(scale),
  duckdb: async () => (await import("./formats/formats.ts")).besideDuckDb(scale),
  overheads: async () => (await import("./speed.ts")).overheads(),
  growth: async () => (await import("./speed.ts")).growth(scale),
  "format-growth": async () => (await import("./formats/formats.ts")).formatGrowth(scale),
  memory: async () => (await import("./memory.ts")).memory(),
  loop: async () => (await import("./long-loop.ts")).longLoop(),
  stream: async () => (await import("./stream.ts")).stream(scale),
  model: async () => (await import("./scale-model/scale-model.ts")).scaleModel(),
  async affinity() {
    if (process.env.HIBANA_BENCH_ON_LOCALSTACK) return (await import("./affinity.ts")).affinity();
    const again = [process.execPath, ...process.execArgv, process.argv[1], "affinity"];
    const env = { ...process.env, HIBANA_BENCH_ON_LOCALSTACK: "true" };
    execFileSync("npm", ["run", "--silent", "localstack", "--", ...again], { env, stdio: "inherit" });
  },
};

if (!(scale > 0)) {
  console.error(`--scale must be a number above 0, such as 0.1, but it is "${values.scale}".`);
  process.exit(2);
}
const unknown = asked.find((name) => !Object.hasOwn(BENCHMARKS, name));
if (unknown) {
  console.error(`There is no benchmark "${unknown}". There are: ${Object.keys(BENCHMARKS).join(", ")}.`);
  process.exit(2);
}
console.log(`Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0].model}`);
for (const name of asked.length > 0 ? asked : Object.keys(BENCHMARKS)) {
  console.log(`\n${name}`);
  await BENCHMARKS[name]();
}
