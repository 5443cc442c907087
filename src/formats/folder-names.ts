// The names that saves and sources agree on.

/** Written last, as Spark and Hadoop do. */
export const SUCCESS = "_SUCCESS";
/** Present while a save publishes its parts. */
export const PENDING = "_PENDING";
/** Hive's name for a missing value. */
export const NULL_FOLDER_VALUE = "__HIVE_DEFAULT_PARTITION__";

export function isPartitionFolder(name: string): boolean {
  return name.indexOf("=") > 0;
}
