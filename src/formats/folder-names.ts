// The names that saves and sources agree on.

/** Written last, as Spark and Hadoop do. */
export const SUCCESS = "_SUCCESS";
/** Present while a save publishes its parts. */
export const PENDING = "_PENDING";
/** Lists the files that `saveAsBinaryFiles` wrote. */
export const FILE_LIST = "_FILES";
/** Hive's name for a missing value. */
export const NULL_FOLDER_VALUE = "__HIVE_DEFAULT_PARTITION__";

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
  if (Buffer.byteLength(path) > MAX_PATH_BYTES || names.some((name) => Buffer.byteLength(name) > MAX_NAME_BYTES)) {
    return `a path may have ${MAX_PATH_BYTES} bytes, and each name in it ${MAX_NAME_BYTES}. Shorten or hash it.`;
  }
  return undefined;
}
