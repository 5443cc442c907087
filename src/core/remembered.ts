/** The value under `key`, which `create` makes the first time. */
export function remembered<K extends object, V>(known: WeakMap<K, V>, key: K, create: () => V): V {
  if (!known.has(key)) known.set(key, create());
  return known.get(key) as V;
}
