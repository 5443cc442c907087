// Generated files for the format benchmarks. DuckDB writes them, so Hibana reads nothing that was made to suit it.
import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { BENCH_FOLDER } from "../inputs.ts";
import { openDuckDb, sqlString } from "./duckdb.ts";

export interface Input {
  readonly format: "json" | "csv" | "parquet";
  /** Spark is told the columns of text files, which spares it a pass over them. */
  readonly schema?: string;
  /** The statements that fill the folder. */
  statements(folder: string, scale: number): string[];
}

const SECONDS_IN_YEAR = 365 * 24 * 3600;
const FILES = 8;

/** A whole number below `limit` that depends only on the row and the column. */
const below = (limit: number, column: string): string => `(hash(hash(i), '${column}') % ${limit})::INTEGER`;
const oneOf = (column: string, ...choices: string[]): string =>
  `[${choices.map(sqlString)}][1 + ${below(choices.length, column)}]`;

/** A year of taxi rides, in order of time. */
function rides(count: number): string {
  return `SELECT i AS ride, ${below(50_000, "driver")} AS driver, ${below(2_000_000, "rider")} AS rider,
    TIMESTAMP '2024-01-01' + to_seconds(i * ${SECONDS_IN_YEAR} // ${count}) AS started,
    'zone ' || ${below(260, "origin")} AS origin, 'zone ' || ${below(260, "destination")} AS destination,
    1 + ${below(6, "seats")} AS seats, ${below(40_000, "km")} / 1000 AS km, 300 + ${below(9000, "fare")} AS fare,
    ${below(30, "tip")} / 100 AS tip, ${oneOf("payment", "card", "cash", "app", "voucher")} AS payment,
    ${oneOf("remark", "on time", "late, heavy traffic", 'asked for "quiet"', "café stop")} || ' #' || ${below(100_000, "n")} AS remark
    FROM range(${count}) AS rows(i)`;
}

/** What a video player reports, with nested objects and a list. */
function plays(count: number, file = 0, files = 1): string {
  return `SELECT md5(i::VARCHAR) AS session, 1704067200000 + i * 250 AS sent,
    { title: 'film-' || ${below(5000, "title")}, season: ${below(9, "season")} } AS video,
    { system: ${oneOf("system", "Android 14", "iOS 17.4", "Windows 11", "webOS")}, width: 640 + ${below(3200, "width")} } AS device,
    ${below(7200, "seconds")} AS seconds, ${below(12, "stalls")} AS stalls, ${below(80_000, "mbps")} / 1000 AS mbps,
    [${oneOf("audio", "en", "ja", "de")}, ${oneOf("captions", "off", "fr", "es")}] AS languages
    FROM range(${file}, ${count}, ${files}) AS rows(i)`;
}

const RIDE_COLUMNS = `ride BIGINT, driver INT, rider INT, started TIMESTAMP, origin STRING, destination STRING,
  seats INT, km DOUBLE, fare INT, tip DOUBLE, payment STRING, remark STRING`;
const PLAY_COLUMNS = `session STRING, sent BIGINT, video STRUCT<title: STRING, season: INT>,
  device STRUCT<system: STRING, width: INT>, seconds INT, stalls INT, mbps DOUBLE, languages ARRAY<STRING>`;

const millions = (count: number, scale: number): number => Math.ceil(count * 1e6 * scale);
const copy = (query: string, path: string, options: string): string =>
  `COPY (${query}) TO ${sqlString(path)} (${options})`;

function playFiles(files: number, extension: string): Input {
  return {
    format: "json",
    schema: PLAY_COLUMNS,
    statements: (folder, scale) =>
      Array.from({ length: files }, (_, file) =>
        copy(plays(millions(2, scale), file, files), join(folder, `${file}.${extension}`), "FORMAT json"),
      ),
  };
}

export const INPUTS: Record<InputName, Input> = {
  plays: playFiles(1, "json"),
  "plays-gzip": playFiles(FILES, "json.gz"),
  "plays-one-gzip": playFiles(1, "json.gz"),
  "rides-csv": {
    format: "csv",
    schema: RIDE_COLUMNS,
    statements: (folder, scale) => [
      copy(rides(millions(2, scale)), join(folder, "rides.csv"), "FORMAT csv, TIMESTAMPFORMAT '%Y-%m-%dT%H:%M:%SZ'"),
    ],
  },
  rides: {
    format: "parquet",
    statements: (folder, scale) => [copy(rides(millions(4, scale)), join(folder, "rides.parquet"), "FORMAT parquet")],
  },
  "rides-by-origin": {
    format: "parquet",
    statements: (folder, scale) => [
      "SET partitioned_write_max_open_files = 300",
      copy(
        `SELECT * REPLACE (replace(origin, ' ', '-') AS origin) FROM (${rides(millions(4, scale))})`,
        folder,
        "FORMAT parquet, PARTITION_BY (origin)",
      ),
    ],
  },
};

export type InputName = "plays" | "plays-gzip" | "plays-one-gzip" | "rides-csv" | "rides" | "rides-by-origin";

/** Writes the input if it is not there yet, and gives its folder. */
export async function ensureInput(name: InputName, scale: number): Promise<string> {
  const folder = join(BENCH_FOLDER, `scale-${scale}`, name);
  if (existsSync(folder)) return folder;
  const unfinished = `${folder}.unfinished`;
  rmSync(unfinished, { recursive: true, force: true });
  mkdirSync(unfinished, { recursive: true });
  const duckDb = await openDuckDb();
  for (const statement of INPUTS[name].statements(unfinished, scale)) await duckDb.run(statement);
  duckDb.closeSync();
  renameSync(unfinished, folder);
  return folder;
}
