// formats.mjs WORKLOAD INPUT OUTPUT ROUNDS [OPTIONS]: prints "ready", then "answer ..." after each round.
// No program says which fields, row groups or folders it needs.
import { createContext } from "hibana";

const [workload, input, output, rounds, options = "{}"] = process.argv.slice(2);
const sc = await createContext({ parallelism: 2, progress: false, ...JSON.parse(options) });

const schema = {
  ride: "integer",
  driver: "integer",
  rider: "integer",
  started: "date",
  seats: "integer",
  km: "number",
  fare: "integer",
  tip: "number",
};
const plus = (a, b) => a + b;

/** The number of keys, and the sum and the largest of their totals. */
const summaryOf = (pairs) =>
  pairs
    .reduceByKey(plus)
    .map(([, total]) => [1, total, total])
    .reduce((a, b) => [a[0] + b[0], a[1] + b[1], Math.max(a[2], b[2])]);

const countAndFares = (rides) => rides.map((ride) => [1, ride.fare]).reduce((a, b) => [a[0] + b[0], a[1] + b[1]]);

const stallsByTitle = () =>
  summaryOf(
    sc
      .jsonFile(input)
      .filter((play) => play.stalls >= 10)
      .map((play) => [play.video.title, play.seconds]),
  );

const WORKLOADS = {
  json: stallsByTitle,
  gzip: stallsByTitle,
  oneGzip: stallsByTitle,

  csv: () => summaryOf(sc.csvFile(input, { schema }).map((ride) => [ride.origin, ride.seats * ride.fare])),

  parquet: () =>
    summaryOf(
      sc
        .parquetFile(input)
        .filter((ride) => ride.km > 10)
        .map((ride) => [`${ride.destination}, ${ride.payment}`, ride.fare]),
    ),

  dateFilter() {
    const monday = new Date("2024-03-04");
    const nextMonday = new Date("2024-03-11");
    return countAndFares(sc.parquetFile(input).filter(({ started }) => started >= monday && started < nextMonday));
  },

  folderFilter: () => countAndFares(sc.parquetFile(input).filter((ride) => ride.origin === "zone-42")),

  csvToParquet: (folder) =>
    sc
      .csvFile(input, { schema })
      .map((ride) => ({ ...ride, takings: ride.seats * ride.fare }))
      .saveAsParquetFile(folder),

  parquetToParquet: (folder) =>
    sc
      .parquetFile(input)
      .filter((ride) => ride.payment !== "cash")
      .saveAsParquetFile(folder),

  parquetToJson: (folder) =>
    sc
      .parquetFile(input)
      .filter((ride) => ride.seats > 3)
      .map(({ ride, origin, km, fare, remark }) => ({ ride, origin, km, fare, remark }))
      .saveAsJsonFile(folder),
};

console.log("ready");
for (let round = 0; round < Number(rounds); round++) {
  const answer = await WORKLOADS[workload](`${output}/${round}`);
  console.log(`answer ${answer?.join(" ") ?? "saved"}`);
}
await sc.stop();
