import { type DuckDBConnection, DuckDBInstance } from "@duckdb/node-api";

/** A database in memory, with as many threads as the other engines have. It downloads nothing. */
export async function openDuckDb(): Promise<DuckDBConnection> {
  const database = await DuckDBInstance.create(":memory:", { threads: "2", autoinstall_known_extensions: "false" });
  return database.connect();
}

export function sqlString(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

/** The query's one row, as the programs print an answer. */
export async function answerOf(duckDb: DuckDBConnection, query: string): Promise<string> {
  return (await duckDb.runAndReadAll(query)).getRows()[0].join(" ");
}
