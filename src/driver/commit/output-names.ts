import { isPartitionFolder, PENDING } from "../../formats/folder-names.ts";

// What an output folder holds, whether Hibana, Spark or Hadoop wrote it.

export const CLAIM_PREFIX = "_SAVING-";

const EXTENSIONS = "c\\d+|txt|csv|tsv|jsonl?|parquet|orc|avro|objects|gz|snappy|zstd?|bz2|lz4(?:raw|hadoop)?|deflate";
const PART = new RegExp(`^part-(?:[mr]-)?x*\\d{5,}(?:[-_][\\w-]+)?(?:\\.(?:${EXTENSIONS}))*$`);
const MARK = /^(?:_SUCCESS|_metadata|_common_metadata|_(?:started|committed)_\w+|.*_\$folder\$)$/;
const CHECKSUM = /^\.(.+)\.crc$/;
const CLAIM = /^_SAVING-\d+$/;

export type OutputFileKind =
  | "part"
  /** Describes the parts beside it, and goes when they go. */
  | "mark"
  | "pending"
  | "claim"
  /** A file manager's, and of no weight. */
  | "litter"
  | "foreign";

/** `names` lead from the output folder to the file. */
export function kindOfFile(names: readonly string[]): OutputFileKind {
  const name = names[names.length - 1];
  if (!names.slice(0, -1).every(isPartitionFolder)) return "foreign";
  if (PART.test(name)) return "part";
  if (name === PENDING) return "pending";
  if (CLAIM.test(name)) return "claim";
  if (name === ".DS_Store") return "litter";
  const described = CHECKSUM.exec(name)?.[1] ?? name;
  return MARK.test(described) || PART.test(described) ? "mark" : "foreign";
}

/** The `name=value/` folders in a path below the output folder; empty for a file at the top. */
export function folderOfPath(path: string): string {
  return path.slice(0, path.lastIndexOf("/") + 1);
}
