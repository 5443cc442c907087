// stream.mjs WORKLOAD INPUTS OUTPUT ROUNDS: a running count for each user, one file a batch.
import { createContext } from "hibana";

const [, input, output, rounds] = process.argv.slice(2);
const sc = await createContext({ parallelism: 2, progress: false });

async function runningCount(dir) {
  const { batches } = await sc.stream({ dir, input, maxFiles: 1 }, (batch) => {
    const ones = sc.jsonFile(batch.files).map((event) => [event.user, 1]);
    batch.reduceByKey("counts", ones, (a, b) => a + b);
  });
  const totals = await sc
    .streamState(dir, "counts")
    .map(([user, count]) => [1, count, Number(user.slice("user-".length)) * count])
    .reduce((a, b) => [a[0] + b[0], a[1] + b[1], a[2] + b[2]]);
  return [batches, ...totals];
}

console.log("ready");
for (let round = 0; round < Number(rounds); round++) {
  console.log("answer", ...(await runningCount(`${output}/${round}`)).map(String));
}
await sc.stop();
