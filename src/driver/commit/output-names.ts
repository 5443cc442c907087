import { isPartitionFolder, isPending, SUCCESS } from "../../formats/folder-names.ts";

// These names tell what an output folder holds, whether Hibana, Spark or Hadoop wrote it.

export const CLAIM_PREFIX = "_SAVING-";
export const FENCE_PREFIX = "_FENCE-";
export const NOTICE_PREFIX = "_DELETING-";

const EXTENSIONS = "c\\d+|txt|csv|tsv|jsonl?|parquet|orc|avro|objects|gz|snappy|zstd?|bz2|lz4(?:raw|hadoop)?|deflate";
const PART = new RegExp(`^part-(?:[mr]-)?x*\\d{5,}(?:[-_][\\w-]+)?(?:\\.(?:${EXTENSIONS}))*$`);
const PART_NUMBER = /(?:^|\/)part-(?:[mr]-)?x*(\d{5,15})(?!\d)[^/]*$/;
const SIDECAR = /^(?:_SUCCESS|_FILES|_metadata|_common_metadata|_(?:started|committed)_\w+|.*_\$folder\$)$/;
const CHECKSUM = /^\.(.+)\.crc$/;
const FENCE = /^_FENCE-[0-9a-f]{32}$/;
const NOTICE = /^_DELETING-[0-9a-f]{32}$/;
const CLAIM = /^_SAVING-\d+$/;

export type OutputFileKind =
  | "part"
  /** A sidecar, such as `_SUCCESS` or a checksum, describes the parts beside it and goes when they go. */
  | "sidecar"
  | "pending"
  | "claim"
  | "fence"
  | "notice"
  /** A file manager leaves such files, and a save passes over them. */
  | "ignored"
  | "foreign";

/** `names` lead from the output folder to the file. */
export function kindOfFile(names: readonly string[]): OutputFileKind {
  const name = names[names.length - 1];
  if (isFence(names.at(-2) ?? "") && names.slice(0, -2).every(isPartitionFolder)) return "fence";
  if (!names.slice(0, -1).every(isPartitionFolder)) return "foreign";
  if (PART.test(name)) return "part";
  if (isPending(name)) return "pending";
  if (CLAIM.test(name)) return "claim";
  if (isDeleteNotice(name)) return "notice";
  if (name === ".DS_Store") return "ignored";
  const described = CHECKSUM.exec(name)?.[1] ?? name;
  return SIDECAR.test(described) || PART.test(described) ? "sidecar" : "foreign";
}

export function isFence(folderName: string): boolean {
  return FENCE.test(folderName);
}

export function isDeleteNotice(name: string): boolean {
  return NOTICE.test(name);
}

/** The markers are the files that tell readers whether a save is finished. */
export function isMarker(name: string): boolean {
  return name === SUCCESS || isPending(name);
}

/** Gives the lowest number that is higher than those of all these parts. */
export function partNumberAfter(paths: readonly string[]): number {
  const numbers = paths.map((path) => Number(PART_NUMBER.exec(path)?.[1] ?? 0));
  return numbers.reduce((next, number) => Math.max(next, number + 1), 0);
}

/** Gives the `name=value/` folders in a path below the output folder, or "" for a file at the top. */
export function folderOfPath(path: string): string {
  return path.slice(0, path.lastIndexOf("/") + 1);
}
