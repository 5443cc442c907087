// The SQL side of each format benchmark. programs/formats.mjs has Hibana's side, under the same names.
import type { InputName } from "./inputs.ts";

export interface Workload {
  readonly input: InputName;
  /** Reads the view `input`. It gives one row of whole numbers, unless its rows are saved. */
  readonly query: string;
  readonly saveAs?: "parquet" | "json";
}

const STALLS_BY_TITLE = `SELECT count(*), sum(watched), max(watched) FROM
  (SELECT sum(seconds) AS watched FROM input WHERE stalls >= 10 GROUP BY video.title)`;

export const WORKLOADS: Record<string, Workload> = {
  json: { input: "plays", query: STALLS_BY_TITLE },
  gzip: { input: "plays-gzip", query: STALLS_BY_TITLE },
  oneGzip: { input: "plays-one-gzip", query: STALLS_BY_TITLE },
  csv: {
    input: "rides-csv",
    query: `SELECT count(*), sum(takings), max(takings) FROM
      (SELECT sum(seats * fare) AS takings FROM input GROUP BY origin)`,
  },
  parquet: {
    input: "rides",
    query: `SELECT count(*), sum(takings), max(takings) FROM
      (SELECT sum(fare) AS takings FROM input WHERE km > 10 GROUP BY destination, payment)`,
  },
  dateFilter: {
    input: "rides",
    query: `SELECT count(*), sum(fare) FROM input
      WHERE started >= TIMESTAMP '2024-03-04 00:00:00' AND started < TIMESTAMP '2024-03-11 00:00:00'`,
  },
  folderFilter: { input: "rides-by-origin", query: "SELECT count(*), sum(fare) FROM input WHERE origin = 'zone-42'" },
  csvToParquet: { input: "rides-csv", query: "SELECT *, seats * fare AS takings FROM input", saveAs: "parquet" },
  parquetToParquet: { input: "rides", query: "SELECT * FROM input WHERE payment <> 'cash'", saveAs: "parquet" },
  parquetToJson: {
    input: "rides",
    query: "SELECT ride, origin, km, fare, remark FROM input WHERE seats > 3",
    saveAs: "json",
  },
};
