// Writes input for sessionize.ts, the same on every run: three days of gzipped access logs, and a CSV of accounts.
//
//   npx hibana run sessionize-sample.ts data
import { mkdirSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";

const [folder = "data"] = process.argv.slice(2);

const USERS = Array.from({ length: 200 }, (_, index) => `user${index}`);
const PAGES = ["/", "/pricing", "/docs", "/docs/install", "/blog", "/account", "/checkout"];
const MINUTE_MS = 60_000;

let seed = 2026;

/** Park and Miller's generator. */
function randomBelow(limit: number): number {
  seed = (seed * 48_271) % 2_147_483_647;
  return seed % limit;
}

const oneOf = (choices: string[]): string => choices[randomBelow(choices.length)];

function logLine(user: string, timeMs: number): string {
  const [, day, month, year, clock] = new Date(timeMs).toUTCString().split(" ");
  const request = `"GET ${oneOf(PAGES)} HTTP/1.1" 200 ${randomBelow(50_000)}`;
  return `203.0.113.${randomBelow(255)} - ${user} [${day}/${month}/${year}:${clock} +0000] ${request}`;
}

/** Five pages, each a few minutes after the last. */
function visit(user: string, startMs: number): string[] {
  return [0, 5, 10, 15, 20].map((minute) => logLine(user, startMs + minute * MINUTE_MS + randomBelow(4 * MINUTE_MS)));
}

mkdirSync(`${folder}/logs`, { recursive: true });

for (const day of ["2026-03-01", "2026-03-02", "2026-03-03"]) {
  const around = (hour: number): number => Date.parse(day) + (hour * 60 + randomBelow(240)) * MINUTE_MS;
  // Everyone comes in the morning and in the evening. "-" is a visitor who has not logged in.
  const lines = [...USERS, "-"].flatMap((user) => [...visit(user, around(7)), ...visit(user, around(17))]);
  lines.push("203.0.113.9 - user7 [cut short by a cra");
  writeFileSync(`${folder}/logs/${day}.log.gz`, gzipSync(`${lines.join("\n")}\n`));
}

// The first ten have closed their accounts.
const accounts = USERS.slice(10).map((user) => [user, oneOf(["free", "pro"]), oneOf(["BR", "DE", "JP", "NZ"])]);
writeFileSync(`${folder}/users.csv`, `user,plan,country\n${accounts.join("\n")}\n`);

console.log(`Wrote ${folder}/logs/ and ${folder}/users.csv.`);
