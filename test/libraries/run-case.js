import { createContext } from "../../dist/index.js";

const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => name.endsWith("_PORT")));

/** What `run` gives on a worker, then on the driver, then on a worker again now that the driver has used the package. */
export async function runCase({ run, input }) {
  const sc = await createContext({ backend: "local", parallelism: 1, progress: false, env });
  const onWorker = () => sc.parallelize([input], 1).map(run).first();
  try {
    return [await onWorker(), await run(input), await onWorker()];
  } finally {
    await sc.stop();
  }
}
