// Keeps hourly totals of each page's views up to date, in Parquet with a folder for each day. Each run reads only the
// gzipped access logs that are new since the last, so run it as often as you like.
//
//   npx hibana run sessionize-sample.ts data
//   npx hibana run hourly-totals.ts data/logs lake [flush] [--backend lambda]
//
// Either folder may be an s3:// URL. With "flush", the hours that are still open are written too.
import { createContext } from "hibana";

const [input = "data/logs", lake = "lake", ending] = process.argv.slice(2);

// 203.0.113.7 - ada [02/Mar/2026:09:15:04 +0000] "GET /pricing HTTP/1.1" 200 5120
const LOG_LINE = /^\S+ \S+ \S+ \[(\d+\/\w+\/\d+):([\d:]+ [+-]\d+)\] "\w+ (\S+)/;

function parseView(line: string): [page: string, time: Date, views: number][] {
  const [, date, clock, page] = LOG_LINE.exec(line) ?? [];
  return page === undefined ? [] : [[page, new Date(`${date} ${clock}`), 1]];
}

const sc = await createContext();

const result = await sc.stream({ dir: `${lake}/_streams/hourly`, input, flush: ending === "flush" }, async (batch) => {
  const views = sc.textFile(batch.files).flatMap(parseView);
  const { closed, late } = batch.reduceByWindow("hourly", views, (a, b) => a + b, { size: "1h", lateness: "10m" });

  await closed
    .map(({ key, start, value }) => ({ day: start.toISOString().slice(0, 10), hour: start, page: key, views: value }))
    .saveAsParquetFile(`${lake}/hourly`, { partitionBy: ["day"], append: true });
  await late.map(([page, time]) => ({ page, time })).saveAsJsonFile(`${lake}/late`, { append: true });
});

console.log(`New files: ${result.files}. Views that came too late for their hour: ${result.lateRecords}.`);
await sc.stop();
