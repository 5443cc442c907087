import type { FileScan, FileSplit } from "../../plan/file-scan.ts";
import type { Field, FolderSchema } from "../../plan/save.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import type { SourceFiles } from "../file-format.ts";
import { FileBytes, HEAD_BYTES } from "../read/file-bytes.ts";
import { openWhole } from "../read/text-layout.ts";
import { CSV_LAYOUT } from "./split-probes.ts";

/** A misspelt name is in no file, so the search must end somewhere. Ending it can only refuse a read. */
const MOST_FILES = 1024;
const FILES_AT_ONCE = 32;
const HEADER_BYTES = 16 * 1024;

export async function withKnownColumns(
  scan: FileScan,
  files: readonly FileSplit[],
  source: SourceFiles,
): Promise<readonly FileSplit[]> {
  const { schema, header = true } = scan.options;
  if (!schema || !header) return files;
  if (scan.conditions?.length && files.length <= FILES_AT_ONCE) {
    // If these few files have every column, the folders that were ruled out need not be listed.
    const headers = await Promise.all(files.map((file) => headerOf(source.store, scan, file)));
    if (headers.every((names) => names !== undefined)) return files;
  }
  const knownColumns = await knownColumnsOf(source.store, scan, await source.all());
  return knownColumns ? files.map((file) => ({ ...file, knownColumns })) : files;
}

/**
 * The header of a file that has every column of the schema. It proves that no name is misspelt, so a file that has only
 * some of these columns is an older one. Nothing, if there is no such file or no need for one.
 */
async function knownColumnsOf(
  store: ObjectStore,
  scan: FileScan,
  files: readonly FileSplit[],
): Promise<readonly string[] | undefined> {
  if (files.length < 2) return undefined;
  // The last file is nearly always the newest, so it is tried alone.
  const step = Math.ceil(files.length / MOST_FILES);
  const candidates = files.toReversed().filter((_, index) => index % step === 0);
  for (let start = 0, count = 1; start < candidates.length; start += count, count = FILES_AT_ONCE) {
    const headers = await Promise.all(
      candidates.slice(start, start + count).map((file) => headerOf(store, scan, file)),
    );
    const found = headers.find((names) => names !== undefined);
    if (found) return found;
  }
  return undefined;
}

async function headerOf(store: ObjectStore, scan: FileScan, file: FileSplit): Promise<string[] | undefined> {
  // The task that reads the file reports whatever is wrong with it.
  const open = await openWhole(CSV_LAYOUT, scan, new FileBytes(store, file), HEAD_BYTES).catch(() => undefined);
  await open?.bytes.close();
  const dialect = open?.layout.csv;
  return dialect?.hasHeader ? dialect.columns?.map(({ name }) => name) : undefined;
}

/** The save's own delimiter is tried first, since the reader detects only the usual ones. */
export async function csvSchemaOf(file: FileBytes, delimiter: string): Promise<FolderSchema> {
  const given = await csvHeaderOf(file, delimiter).catch(() => undefined);
  if (given?.csv?.delimiter !== undefined) return given;
  return csvHeaderOf(file).catch((error: unknown) => given ?? Promise.reject(error));
}

async function csvHeaderOf(file: FileBytes, delimiter?: string): Promise<FolderSchema> {
  const { bytes, layout } = await openWhole(CSV_LAYOUT, { format: "csv", options: { delimiter } }, file, HEADER_BYTES);
  await bytes.close();
  const fields = (layout.csv.columns ?? []).map(({ name }): Field => ({ name, type: { kind: "any" } }));
  // A lone column shows no delimiter.
  return { fields, csv: fields.length > 1 ? { delimiter: layout.csv.syntax.delimiter } : {} };
}
