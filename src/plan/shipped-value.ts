import type { SharedHandle } from "../core/shared-handle.ts";
import type { Dataflow } from "./dataflow.ts";
import type { RowCondition } from "./row-condition.ts";

/** An npm package, or a file of one, that shipped code imports. */
export interface PackageImport {
  /** The name under which the job's bundle offers the package. */
  readonly key: string;
  readonly specifier: string;
  /** The folder that the package is resolved from, on the driver. */
  readonly resolveDir: string;
  readonly style: "import" | "require";
  /** The driver's script that the package was bundled into. `specifier` is then an expression in that script. */
  readonly inlinedIn?: string;
}

/**
 * What running some code does besides computing its result. `plan/effects.ts` answers the engine's questions with it.
 *
 * The first three say what the code is known to do, and unread code may do more. The `may` fields are false only
 * when all that the code can reach has been read, or is known to be harmless.
 */
export interface Effects {
  readonly usesRandom: boolean;
  readonly readsClock: boolean;
  /** The code calls the outside world: it is async, or uses `fetch`, files, sockets, programs or a service's client. */
  readonly makesCalls: boolean;
  /** The code's result may depend on something that is not an input of the job. */
  readonly mayRead: boolean;
  /** The code may change something outside its worker. */
  readonly mayWrite: boolean;
  /**
   * The code reaches a package, a `perWorker` value or other code that may do anything, such as draw random numbers.
   */
  readonly runsUnreadCode: boolean;
  /** Code that it does not capture, such as its records' methods, may give another result in a second run. */
  readonly mayReachVaryingCode: boolean;
  /** The first thing that set `readsClock` or `mayRead`, worded to follow "uses": "the package lodash". */
  readonly cause?: string;
}

/** A user function, or any value that may hold functions, with all that it captured at one moment. */
export interface ShippedValue {
  /** The hash covers the code and the captured values. It is the same in another run of an unchanged program. */
  readonly hash: string;
  readonly payload: Uint8Array;
  readonly packages: readonly PackageImport[];
  /** The shared variables that the value captures. The payload refers to them by position in this list. */
  readonly handles: readonly SharedHandle[];
  /** The user's classes that the value's code can make instances of. */
  readonly classIds: readonly string[];
  /** The value is an `async` function or an async generator function. */
  readonly isAsync: boolean;
  readonly effects: Effects;
  /** The function's text proves that it changes no record made of built-in types. */
  readonly isReadOnly?: boolean;
  /** Every value that the function returns is a new `[key, value]` literal. */
  readonly returnsPairLiterals?: boolean;
  /** The function reaches a package or code that is not strict, where a write to a frozen object fails in silence. */
  readonly mayIgnoreFreezing?: boolean;
  /** What a function does with its first argument. If this is absent, the function needs the whole argument. */
  readonly dataflow?: Dataflow;
  /** The test that a filter makes. Without it, every row must reach the filter. */
  readonly condition?: RowCondition;
}

/** One of the user's classes, for workers that meet its instances without having captured it. */
export interface ShippedClass {
  readonly id: string;
  readonly value: ShippedValue;
}
