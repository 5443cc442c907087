// The names that saves and sources agree on.

/** Written last, as Spark and Hadoop do. */
export const SUCCESS = "_SUCCESS";
/** Present while a save publishes its parts. */
export const PENDING = "_PENDING";
/** Lists the files that `saveAsBinaryFiles` wrote. */
export const FILE_LIST = "_FILES";
/** Hive's name for a missing value. */
export const NULL_FOLDER_VALUE = "__HIVE_DEFAULT_PARTITION__";

/** What Hadoop, Chrome, gsutil, WinSCP and Flink add to a name until they have written the file. Nothing else does. */
export const HALF_COPIED = /\.(_COPYING_|crdownload|gstmp|filepart|inprogress)$/;
/** Flume, Firefox and rclone name such files so, but so do people whose files are whole. */
export const MAYBE_HALF_COPIED = /\.(partial|\w+\.tmp|[a-z]\w*\.part)$/;

/** On S3, `_PENDING` has a copy whose name ends with an id. */
export function isPending(name: string): boolean {
  return /^_PENDING(-[0-9a-f]{32})?$/.test(name);
}

export function isHiddenFile(name: string): boolean {
  return name === "" || /^([_.]|~\$)/.test(name) || name.endsWith("_$folder$") || HALF_COPIED.test(name);
}

/** Whether Hibana, Spark or Hadoop could have given a part this name. */
export function isPartName(name: string): boolean {
  return /^part-x*\d{5}/.test(name);
}

export function isPartitionFolder(name: string): boolean {
  return name.indexOf("=") > 0;
}

const MAX_NAME_BYTES = 255;
/** S3 allows a key 1,024 bytes, of which the folder takes some. */
const MAX_PATH_BYTES = 800;

/** Says why a save may not give a file this path below its folder, if it may not. */
export function faultOfFileName(path: string): string | undefined {
  const names = path.split("/");
  if (names.some((name) => name === "" || name === "." || name === "..") || /^[a-z]:\//i.test(path)) {
    return 'a name must be a path inside the folder, such as "a/1.png", with no empty, "." or ".." part.';
  }
  if (/[\\\p{Control}\p{Surrogate}]/u.test(path)) {
    return "it holds a backslash, a control character or half of a character. Remove or escape that.";
  }
  if (names.some((name) => /^[_.]|_\$folder\$$/.test(name))) {
    return 'names that begin with "_" or ".", or end with "_$folder$", are for markers, which readers pass over. Rename it.';
  }
  if (isHiddenFile(names[names.length - 1])) {
    return "readers would take it for a lock file or a half-copied one, and pass over it. Rename it.";
  }
  if (Buffer.byteLength(path) > MAX_PATH_BYTES || names.some((name) => Buffer.byteLength(name) > MAX_NAME_BYTES)) {
    return `a path may have ${MAX_PATH_BYTES} bytes, and each name in it ${MAX_NAME_BYTES}. Shorten or hash it.`;
  }
  return undefined;
}
