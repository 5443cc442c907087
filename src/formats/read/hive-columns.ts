import { unescape as percentDecode } from "node:querystring";
import type { PartitionColumns } from "../../plan/file-scan.ts";
import { baseName, isInside, parentUrl } from "../../storage/urls.ts";
import { isPartitionFolder, NULL_FOLDER_VALUE } from "../folder-names.ts";
import { badInput, quoted } from "./input-errors.ts";

/** The folder that was saved to: the first one, going up, that is not a `name=value` folder. */
export function tableRoot(folder: string): string {
  let root = folder;
  while (isPartitionFolder(baseName(root))) root = parentUrl(root);
  return root;
}

/** The columns that the folders from `root` down to `folder` name. */
export function partitionColumnsOf(root: string, folder: string): PartitionColumns {
  const names: string[] = [];
  for (let at = folder; at !== root && isInside(root, at); at = parentUrl(at)) names.unshift(baseName(at));
  const columns = new Map<string, string | null>();
  for (const name of names.filter(isPartitionFolder)) {
    const equals = name.indexOf("=");
    const value = name.slice(equals + 1);
    const [field, text] = [
      percentDecode(name.slice(0, equals)),
      value === NULL_FOLDER_VALUE ? null : percentDecode(value),
    ];
    if (columns.has(field) && columns.get(field) !== text) {
      throw badInput(
        folder,
        `its path gives ${quoted(field)} two values. Set folderColumns: false to ignore folder names.`,
      );
    }
    columns.set(field, text);
  }
  return [...columns];
}

/** A field that the record has already is left alone, for `checkFolderValues` to compare. */
export function addColumns(record: unknown, columns: readonly (readonly [string, unknown])[]): void {
  if (typeof record !== "object" || record === null || Array.isArray(record)) return;
  for (const [name, value] of columns) {
    if (!Object.hasOwn(record, name)) setField(record, name, value);
  }
}

/** Assigning to `__proto__` would set the prototype, not a field. */
export function setField(record: object, name: string, value: unknown): void {
  if (name !== "__proto__") (record as Record<string, unknown>)[name] = value;
  else Object.defineProperty(record, name, { value, enumerable: true, writable: true, configurable: true });
}
