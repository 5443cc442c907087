/**
 * The parts of a value that some code reads. `true` stands for all of it. A map names the properties that are read,
 * with a pair's as "0" and "1". An empty map means that only the value's type, or whether it is null, may matter.
 *
 * Only plain objects are ever cut down to their needs. Any other value, such as an array or a `Date`, stays whole.
 */
export type FieldNeeds = true | ReadonlyMap<string, FieldNeeds>;

export const NO_FIELDS: FieldNeeds = new Map();

/** Gives the fields that are in either set of needs. */
export function mergeNeeds(a: FieldNeeds, b: FieldNeeds): FieldNeeds {
  if (a === true || b === true) return true;
  if (covers(a, b)) return a;
  const merged = new Map(a);
  for (const [name, needs] of b) merged.set(name, mergeNeeds(merged.get(name) ?? NO_FIELDS, needs));
  return merged;
}

/** Whether a value that was cut down to `held` still has all that `wanted` reads. */
export function covers(held: FieldNeeds, wanted: FieldNeeds): boolean {
  if (held === true || wanted === true) return held === true;
  return [...wanted].every(([name, needs]) => held.has(name) && covers(held.get(name) as FieldNeeds, needs));
}

/** The needs of a value, when `needs` is what is read of the part at `path`. */
export function needsAt(path: readonly string[], needs: FieldNeeds): FieldNeeds {
  return path.reduceRight<FieldNeeds>((inner, name) => new Map([[name, inner]]), needs);
}

/** Gives the needs that apply to one property's value. */
export function needsOf(needs: FieldNeeds, name: string): FieldNeeds {
  return needs === true ? true : (needs.get(name) ?? NO_FIELDS);
}
