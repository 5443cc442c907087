// Prints what each function of `set-ups.js` gives before and after its set-up, on a worker and on the driver.
import { createContext } from "../../dist/index.js";
import { setUps } from "./set-ups.js";

async function onWorker(sc, run) {
  try {
    return await sc.parallelize([0], 1).map(run).first();
  } catch (error) {
    return `${error.code}: ${error.message}`;
  }
}

async function main() {
  const sc = await createContext({ backend: "local", parallelism: 1, progress: false });
  // One bundle with every package is quicker than one that grows.
  const all = Object.values(setUps).map(({ run }) => run);
  await onWorker(sc, () => all.map(String).length);
  const outcomes = {};
  for (const [name, { run }] of Object.entries(setUps)) {
    outcomes[name] = { driverBefore: await run(), workerBefore: await onWorker(sc, run) };
  }
  for (const [name, { setUp, run }] of Object.entries(setUps)) {
    setUp();
    Object.assign(outcomes[name], { driverAfter: await run(), workerAfter: await onWorker(sc, run) });
  }
  await sc.stop();
  console.log(JSON.stringify(outcomes));
}

main();
