import type { SharedHandle } from "../core/shared-handle.ts";

/** An npm package, or a file of one, that shipped code imports. */
export interface PackageImport {
  /** The name under which the job's bundle offers it. */
  readonly key: string;
  readonly specifier: string;
  /** The folder that it is resolved from, on the driver. */
  readonly resolveDir: string;
  readonly style: "import" | "require";
  /** The driver's script that the package was bundled into. `specifier` is then an expression in that script. */
  readonly inlinedIn?: string;
}

/** A user function, or any value that may hold functions, with all that it captured at one moment. */
export interface ShippedValue {
  /** Of the code and the captured values: equal in another run of an unchanged program. */
  readonly hash: string;
  readonly payload: Uint8Array;
  readonly packages: readonly PackageImport[];
  /** The shared variables that it captures. The payload refers to them by position in this list. */
  readonly handles: readonly SharedHandle[];
  /** The user's classes that it can make instances of. */
  readonly classIds: readonly string[];
  /** The value is an `async` function or an async generator function. */
  readonly isAsync: boolean;
  /** It mentions a clock or a source of randomness, so two runs may differ. */
  readonly isRandom: boolean;
  /** It mentions a way to the outside world: files, sockets, processes, `fetch`. */
  readonly readsOutside: boolean;
}

/** One of the user's classes, for workers that meet its instances without having captured it. */
export interface ShippedClass {
  readonly id: string;
  readonly value: ShippedValue;
}
