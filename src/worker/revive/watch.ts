import type { HibanaError } from "../../core/errors.ts";
import type { MemoKeys } from "./memo-keys.ts";

/** Finds what tasks have left in one revived copy of a graph. */
export interface Watch {
  readonly memoKeys: MemoKeys;
  /** A memo holds a failure, which a later task must not be given in place of a new try. */
  readonly holdsFailure: boolean;
  /** A memo holds an object or a function that a library made, whose state nothing can see. */
  readonly holdsLibraryObject: boolean;
  /** A memo holds a function, a promise or another value that no watch can see into. */
  readonly holdsHiddenState: boolean;
  /** The graph declares a true memo of lodash's, and nothing else. */
  isWholeMemo: boolean;
  /** Whether the object was captured, and so is no record. */
  holdsMemos(holder: unknown): boolean;
  /** Watches a value that a memo has just stored. */
  addMemoized(value: unknown, name: string): void;
  addBroadcast(value: object, name: string): void;
  /** lodash's `once` gives `undefined` ever after its function has thrown. */
  noteFailedOnce(name: string): void;
  findChange(): HibanaError | undefined;
}
