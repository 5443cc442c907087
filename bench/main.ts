// npm run bench [-- NAME...]. docs/performance.md has the method and the current figures.
import { execFileSync } from "node:child_process";
import { availableParallelism, cpus } from "node:os";

const BENCHMARKS: Record<string, () => Promise<void>> = {
  spark: async () => (await import("./speed.ts")).besideSpark(),
  pyspark: async () => (await import("./speed.ts")).besidePySpark(),
  overheads: async () => (await import("./speed.ts")).overheads(),
  growth: async () => (await import("./speed.ts")).growth(),
  memory: async () => (await import("./memory.ts")).memory(),
  loop: async () => (await import("./long-loop.ts")).longLoop(),
  model: async () => (await import("./scale-model/scale-model.ts")).scaleModel(),
  async affinity() {
    if (process.env.HIBANA_BENCH_ON_LOCALSTACK) return (await import("./affinity.ts")).affinity();
    const again = [process.execPath, ...process.execArgv, process.argv[1], "affinity"];
    const env = { ...process.env, HIBANA_BENCH_ON_LOCALSTACK: "true" };
    execFileSync("npm", ["run", "--silent", "localstack", "--", ...again], { env, stdio: "inherit" });
  },
};

const asked = process.argv.slice(2);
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
