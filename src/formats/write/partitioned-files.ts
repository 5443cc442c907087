import type { Batch } from "../../core/batches.ts";
import type { ClassRegistry } from "../../core/class-registry.ts";
import { HibanaError } from "../../core/errors.ts";
import type { SaveSpec } from "../../plan/save.ts";
import { inParallel } from "../../storage/in-parallel.ts";
import { writerOf } from "../formats.ts";
import { setField } from "../read/hive-columns.ts";
import { isRow, notARow } from "./field-errors.ts";
import type { PartFiles } from "./part-files.ts";
import { partitionFolder } from "./part-names.ts";
import { WaitingRecords } from "./waiting-records.ts";

/** Each holds a row group and an upload's parts. */
const OPEN_FILES = 4;
const MAX_FOLDERS = 100_000;

/** Deals records out to `name=value/` folders. The first few are written as they come, the rest at the end. */
export class PartitionedFiles {
  readonly fieldsSeen = new Set<string>();
  readonly #spec: SaveSpec;
  readonly #files: PartFiles;
  readonly #waiting: WaitingRecords;
  /** Whether each folder met so far has an open file. */
  readonly #isOpen = new Map<string, boolean>();
  /** For each field, the folder name of each value met so far. */
  readonly #names: Map<unknown, string>[];

  constructor(spec: SaveSpec, files: PartFiles, classes: ClassRegistry) {
    this.#spec = spec;
    this.#files = files;
    this.#waiting = new WaitingRecords(classes);
    this.#names = spec.partitionBy.map(() => new Map());
  }

  async write(records: Batch): Promise<void> {
    const forOpenFiles = new Map<string, Batch>();
    const waiting: Batch = [];
    for (const record of records) {
      if (!isRow(record)) throw notARow("", record);
      const folder = this.#folderOf(record);
      const row = this.#rowOf(record);
      if (this.#isOpen.get(folder) ?? this.#admit(folder)) {
        const rows = forOpenFiles.get(folder) ?? [];
        if (rows.push(row) === 1) forOpenFiles.set(folder, rows);
      } else {
        this.#waiting.add(folder, row);
        waiting.push(row);
      }
    }
    for (const [folder, rows] of forOpenFiles) await this.#files.write(folder, rows);
    await this.#waiting.account(waiting);
  }

  finish(signal: AbortSignal): Promise<void> {
    return inParallel(this.#isOpen.keys(), (folder) => this.#finishFolder(folder, signal), OPEN_FILES);
  }

  close(): Promise<void> {
    return this.#waiting.close();
  }

  async #finishFolder(folder: string, signal: AbortSignal): Promise<void> {
    for await (const rows of this.#waiting.take(folder)) {
      signal.throwIfAborted();
      await this.#files.write(folder, rows);
    }
    await this.#files.close(folder);
  }

  /** Gives whether the new folder has an open file. */
  #admit(folder: string): boolean {
    if (this.#isOpen.size === MAX_FOLDERS) {
      const message = `partitionBy would make over ${MAX_FOLDERS} folders from one partition. Choose coarser fields.`;
      throw new HibanaError("TOO_LARGE", message);
    }
    const isOpen = this.#isOpen.size < OPEN_FILES;
    this.#isOpen.set(folder, isOpen);
    return isOpen;
  }

  #folderOf(record: Record<string, unknown>): string {
    let folder = "";
    for (const [index, field] of this.#spec.partitionBy.entries()) {
      const isPresent = Object.hasOwn(record, field);
      if (isPresent) this.fieldsSeen.add(field);
      const value = isPresent ? record[field] : undefined;
      let name = this.#names[index].get(value);
      if (name === undefined) {
        // 0 and -0 are one key, here as in a shuffle.
        name = `${partitionFolder(field, value === 0 ? 0 : value)}/`;
        if (typeof value !== "object") this.#names[index].set(value, name);
      }
      folder += name;
    }
    return folder;
  }

  #rowOf(record: Record<string, unknown>): unknown {
    const { keepsPartitionFields, callsToJson } = writerOf(this.#spec);
    if (keepsPartitionFields) return record;
    // A copy of the fields would lose `toJSON`, and show what it leaves out.
    const shown: unknown = callsToJson && typeof record.toJSON === "function" ? record.toJSON() : record;
    return shown === record || isRow(shown) ? this.#withoutFolderFields(shown as Record<string, unknown>) : shown;
  }

  #withoutFolderFields(record: Record<string, unknown>): object {
    const row: Record<string, unknown> = {};
    for (const name of Object.keys(record)) {
      if (!this.#spec.partitionBy.includes(name)) setField(row, name, record[name]);
    }
    return row;
  }
}
