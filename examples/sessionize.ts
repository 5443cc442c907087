// Cuts web access logs into visits, adds each visitor's plan and country, and writes Parquet with a folder for each day.
//
//   npx hibana run sessionize-sample.ts data
//   npx hibana run sessionize.ts data sessions [--backend lambda]
//
// Either folder may be an s3:// URL.
import { createContext } from "hibana";

interface Hit {
  readonly time: Date;
  readonly path: string;
}

const [input = "data", output = "sessions"] = process.argv.slice(2);

const SESSION_GAP_MS = 30 * 60 * 1000;

// 203.0.113.7 - ada [02/Mar/2026:09:15:04 +0000] "GET /pricing HTTP/1.1" 200 5120
const LOG_LINE = /^\S+ \S+ (\S+) \[(\d+\/\w+\/\d+):([\d:]+ [+-]\d+)\] "\w+ (\S+)/;

/** A session ends when its visitor has been silent for half an hour. */
function splitIntoSessions(hits: Hit[]): Hit[][] {
  const sessions: Hit[][] = [];
  let previousMs = Number.NEGATIVE_INFINITY;
  for (const hit of hits.toSorted((a, b) => a.time.getTime() - b.time.getTime())) {
    if (hit.time.getTime() - previousMs > SESSION_GAP_MS) sessions.push([]);
    sessions[sessions.length - 1].push(hit);
    previousMs = hit.time.getTime();
  }
  return sessions;
}

function summarize(hits: Hit[]) {
  const first = hits[0];
  const last = hits[hits.length - 1];
  return {
    day: first.time.toISOString().slice(0, 10),
    start: first.time,
    seconds: (last.time.getTime() - first.time.getTime()) / 1000,
    pages: hits.length,
    landingPage: first.path,
    exitPage: last.path,
  };
}

const sc = await createContext();
const malformedLines = sc.accumulator(0);

const hitsByUser = sc.textFile(`${input}/logs/*.log.gz`).flatMap((line): [string, Hit][] => {
  const [, user, date, clock, path] = LOG_LINE.exec(line) ?? [];
  const time = new Date(`${date} ${clock}`);
  if (Number.isNaN(time.getTime())) {
    malformedLines.add(1);
    return [];
  }
  return user === "-" ? [] : [[user, { time, path }]];
});

const accountsByUser = sc.csvFile(`${input}/users.csv`).keyBy((account) => account.user);

const sessions = hitsByUser
  .groupByKey()
  .flatMapValues(splitIntoSessions)
  .mapValues(summarize)
  .leftOuterJoin(accountsByUser)
  .map(([user, [session, account]]) => ({ user, plan: account?.plan, country: account?.country, ...session }))
  .cache();

await sessions.saveAsParquetFile(output, { partitionBy: ["day"], overwrite: true });

console.log(`Wrote ${await sessions.count()} sessions to ${output}; skipped ${malformedLines.value} malformed lines.`);
await sc.stop();
