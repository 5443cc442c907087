// hibana.mjs WORKLOAD INPUTS OUTPUT ROUNDS [OPTIONS]: prints "ready", then "answer ..." after each round.
import { createContext } from "hibana";

const [workload, inputs, output, rounds, options = "{}"] = process.argv.slice(2);
const sc = await createContext({ parallelism: 2, progress: false, ...JSON.parse(options) });
const PARTITIONS = 8;
const ITERATIONS = 10;

const plus = (a, b) => a + b;
const plusEach = (totals, values) => {
  for (let index = 0; index < totals.length; index++) totals[index] += values[index];
  return totals;
};
const rowsOf = (name) => sc.textFile(`${inputs}/${name}`).map((line) => line.split(","));

const WORKLOADS = {
  startup: async () => [
    await sc
      .parallelize([1, 2, 3, 4], 2)
      .map((n) => n * n)
      .reduce(plus),
  ],

  tasks: async () => [await sc.range(0, 10_000, 1, 10_000).count()],

  wordcount: () =>
    sc
      .textFile(`${inputs}/prose`)
      .flatMap((line) => line.split(" "))
      .map((word) => [word, 1])
      .reduceByKey(plus, PARTITIONS)
      .map(([, count]) => [1, count, count % 1000])
      .reduce(plusEach),

  async sort(folder) {
    await sc
      .textFile(`${inputs}/records`)
      .map((line) => [line.slice(0, 10), line.slice(10)])
      .sortByKey(true, PARTITIONS)
      .map(([key, payload]) => key + payload)
      .saveAsTextFile(folder);
    return ["saved"];
  },

  join() {
    const spending = rowsOf("orders").map((row) => [Number(row[1]), Number(row[2])]);
    const regions = rowsOf("customers").map((row) => [Number(row[0]), row[2]]);
    return spending
      .join(regions, PARTITIONS)
      .map(([, [cents, region]]) => [region, cents])
      .reduceByKey(plus, PARTITIONS)
      .map(([region, cents]) => [1, cents, cents * Number(region.slice(-2))])
      .reduce(plusEach);
  },

  groupby: () =>
    rowsOf("scores")
      .map((row) => [row[0], Number(row[1])])
      .groupByKey(PARTITIONS)
      .map(([, scores]) => [1, scores.length, scores.sort((a, b) => a - b)[Math.floor(scores.length / 2)]])
      .reduce(plusEach),

  async pagerank() {
    const links = rowsOf("links")
      .map((row) => [Number(row[0]), Number(row[1])])
      .groupByKey(PARTITIONS)
      .cache();
    let ranks = links.mapValues(() => 1);
    for (let iteration = 0; iteration < ITERATIONS; iteration++) {
      ranks = links
        .join(ranks)
        .flatMap(([, [pages, rank]]) => pages.map((page) => [page, rank / pages.length]))
        .reduceByKey(plus, PARTITIONS)
        .mapValues((received) => 0.15 + 0.85 * received);
    }
    const [pages, squares] = await ranks.map(([, rank]) => [1, rank * rank]).reduce(plusEach);
    await links.unpersist();
    return [pages, squares.toFixed(1)];
  },

  async logreg() {
    const points = rowsOf("points")
      .map((row) => {
        const features = [];
        for (let index = 1; index < row.length; index++) features.push(Number(row[index]));
        return { label: Number(row[0]), features };
      })
      .cache();
    const count = await points.count();
    let weights = new Array(10).fill(0);
    for (let iteration = 0; iteration < ITERATIONS; iteration++) {
      const gradientAt = ({ label, features }) => {
        let margin = 0;
        for (let index = 0; index < 10; index++) margin += weights[index] * features[index];
        const slope = -label / (1 + Math.exp(label * margin));
        const gradient = new Array(10);
        for (let index = 0; index < 10; index++) gradient[index] = slope * features[index];
        return gradient;
      };
      const total = await points.map(gradientAt).reduce(plusEach);
      weights = weights.map((weight, index) => weight - total[index] / count);
    }
    await points.unpersist();
    return [count, weights.reduce(plus).toFixed(5)];
  },

  /** Checks its own order, since the output would be too large to be worth writing. */
  async largeSort() {
    const sorted = sc.textFile(`${inputs}/records`).sortBy((line) => line.slice(0, 10), true, PARTITIONS);
    const checked = sorted.streamPartitions(async function* (lines) {
      let [count, inversions, previous] = [0, 0, ""];
      for await (const line of lines) {
        const key = line.slice(0, 10);
        [count, inversions, previous] = [count + 1, inversions + Number(key < previous), key];
      }
      yield [count, inversions];
    });
    return [...(await checked.reduce(plusEach)), spilledMb()];
  },

  async manyGroups() {
    const groups = sc
      .range(0, 20_000_000, 1, PARTITIONS)
      .map((n) => [`key-${n % 10_000_000}`, n])
      .groupByKey(2);
    return [...(await groups.map(([, values]) => [1, values.length]).reduce(plusEach)), spilledMb()];
  },

  async manyKeys() {
    const keys = sc.range(0, 17_000_000, 1, PARTITIONS).map((n) => [n * 3, 1]);
    return [await keys.reduceByKey(plus, 1).count(), spilledMb()];
  },
};

function spilledMb() {
  return Math.round(sc.jobs.at(-1).spilledBytes / 1e6);
}

console.log("ready");
for (let round = 0; round < Number(rounds); round++) {
  console.log("answer", ...(await WORKLOADS[workload](`${output}/${round}`)).map(String));
}
await sc.stop();
