import type { Watch } from "./watch.ts";

type Callable = (...args: unknown[]) => unknown;

/**
 * What shipped code knows as `MEMO_HOOK`. It does nothing in a copy without a watch, nor for a memo whose `holder` is a
 * record, since that is the record's own business.
 */
export function memoHookOf(copy: { readonly watch: Watch | undefined }): unknown {
  const watchOf = (holder: unknown): Watch | undefined =>
    holder === undefined || copy.watch?.holdsMemos(holder) ? copy.watch : undefined;
  const stored = (value: unknown, name: string, holder?: unknown): unknown => {
    if (typeof value === "object" || typeof value === "function") watchOf(holder)?.addMemoized(value, name);
    return value;
  };
  return Object.assign(stored, {
    joined(key: unknown, parts: unknown, memo: string, mayRename: boolean, holder?: unknown): unknown {
      const watch = watchOf(holder);
      return watch ? watch.memoKeys.joined(key, parts, memo, mayRename) : key;
    },

    property(key: unknown, table: unknown, holder?: unknown): unknown {
      const watch = watchOf(holder);
      return watch ? watch.memoKeys.property(key, table) : key;
    },

    /** Gives a function that puts an entry back as it is now. */
    undoer(read: () => unknown, restore: (was: unknown) => void, holder?: unknown): () => void {
      const was = ifTableExists(read);
      return () => watchOf(holder) && ifTableExists(() => restore(was));
    },

    /** Wraps the function whose results a library remembers. A proxy keeps its `length`, which a library may read. */
    memoized(compute: unknown, name: string, isOnce: boolean, isWhole: boolean): unknown {
      if (typeof compute !== "function") return compute;
      if (isWhole && copy.watch) copy.watch.isWholeMemo = true;
      return new Proxy(compute as Callable, {
        apply(target, self, args): unknown {
          try {
            return stored(Reflect.apply(target, self, args), name);
          } catch (error) {
            if (isOnce) copy.watch?.noteFailedOnce(name);
            throw error;
          }
        },
      });
    },
  });
}

/** A miss may be the one that makes its table. */
function ifTableExists(access: () => unknown): unknown {
  try {
    return access();
  } catch {
    return undefined;
  }
}
