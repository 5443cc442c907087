import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";

/** The SDK is CommonJS, so each process that has loaded it shows that in `require.cache`. */
const program = (before) => `
  import { createRequire } from "node:module";
  import { createContext } from "hibana";
  const sdkFiles = () => Object.keys(createRequire(process.cwd() + "/").cache).filter((path) => path.includes("@aws-sdk")).length;
  const sc = await createContext({ parallelism: 1 });
  ${before}
  const onWorker = await sc.textFile("LICENSE").map((line) => [line, 1]).groupByKey(1).mapPartitions(() => [sdkFiles()]).first();
  console.log(JSON.stringify({ driver: sdkFiles() > 0, worker: onWorker > 0 }));
  await sc.stop();`;

function sdkIsLoaded(before) {
  const env = { PATH: process.env.PATH };
  return JSON.parse(execFileSync(process.execPath, ["--input-type=module", "-e", program(before)], { env }).toString());
}

test("a local job on local files never loads the AWS SDK", () => {
  expect(sdkIsLoaded("")).toEqual({ driver: false, worker: false });
  expect(sdkIsLoaded('await import("@aws-sdk/client-s3");').driver).toBe(true);
});
