const SHOWN_LINKS = 12;
/** The names that compilers give to a whole imported module. */
const GENERATED_IMPORT = /\b(__vi(te_ssr)?_import_\d+__|import_\w+)\./g;

export const CHANGE_REASON = "it changes, though only a worker's copy would change";
export const CHANGE_REMEDY =
  "Use an accumulator (sc.accumulator) or return the data instead. For scratch state, declare it inside " +
  "mapPartitions or use sc.perWorker. A memo is allowed only if a hit and a miss give the same result.";
export const MEMO_REMEDY =
  "Compute a memo's values from its key alone, read them only where it is filled, and copy a value before you " +
  "change it. For other state, use an accumulator, or declare it inside mapPartitions or with sc.perWorker.";
export const PATTERN_REASON = "is a RegExp that carries its lastIndex from one record to the next";
export const PATTERN_REMEDY = "Take off its g or y flag, or set lastIndex to 0 before each use.";
export const DRIVER_ONLY_REMEDY = "Collect or broadcast the data that you need first, or use a join.";

/** `.pool` or `[3]`. A key that looks like data is not shown. */
export function labelOfKey(key: PropertyKey): string {
  if (typeof key === "string" && /^#?[A-Za-z_$][\w$]*$/.test(key)) return `.${key}`;
  return /^\d+$/.test(String(key)) ? `[${String(key)}]` : "[…]";
}

/** `lookUp → config.pool`, from the labels of variables and properties, outermost first. */
export function chainOf(allLabels: readonly string[]): string {
  const labels = allLabels.filter(Boolean);
  if (labels.length > SHOWN_LINKS) labels.splice(SHOWN_LINKS / 2, labels.length - SHOWN_LINKS, "…");
  const parts = labels.map((label, index) => (index === 0 || /^[.[]/.test(label) ? label : ` → ${label}`));
  return parts.join("").replace(GENERATED_IMPORT, "").replace(/^\./, "");
}
