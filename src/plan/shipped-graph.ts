import type { StateCheck } from "./library-state.ts";

/** A position in a graph's `nodes`. */
export type Ref = number;

/** What a `ShippedValue`'s payload holds, in V8's serialization format. */
export interface ShippedGraph {
  readonly nodes: readonly GraphNode[];
  readonly root: Ref;
  /** These steps are done before the root is revived. */
  readonly setUp: readonly SetUpStep[];
  /** These are made after the root is revived. They are no part of any hash. */
  readonly checks: readonly StateCheck[];
  readonly caches: Caches;
  /** The broadcasts of which the code gets a watched copy, since a library may ignore a failed write to a frozen one. */
  readonly watchedBroadcasts: readonly { readonly ref: Ref; readonly name: string }[];
}

/** What the code may change on a worker, because every worker fills it alike. */
export interface Caches {
  /** The objects that hold the code's memos. */
  readonly objects: readonly Ref[];
  /** The names of the fields that it fills lazily, in whichever object has them. */
  readonly fields: readonly string[];
  /** The names of the fields that hold the table of a memo. */
  readonly tables: readonly string[];
}

export type SetUpStep =
  /** `import "dayjs/locale/de"` */
  | { readonly kind: "load"; readonly module: Ref }
  /** `dayjs.extend(utc)`: once for each realm. */
  | { readonly kind: "call"; readonly id: string; readonly target: Ref; readonly method: string; readonly with: Ref[] }
  /** `Array.prototype.sum = ...` */
  | { readonly kind: "patch"; readonly target: Ref; readonly property: Property };

/** Where a piece of code stood on the driver. It is no part of any hash. */
export interface Site {
  /** The name that stack frames show, from which the driver finds the script again. */
  readonly filename: string;
  readonly lineOffset: number;
  readonly columnOffset: number;
}

/**
 * A generator function that yields the user's code, then takes the values of its captured variables. So functions
 * that refer to each other can all exist first, and their variables are still constants.
 */
export interface Code {
  readonly source: string;
  /** The source without the edits that make it quicker or compare dates, if it has any. Hashes are taken of this. */
  readonly plainSource?: string;
  readonly site: Site;
  /** These are the names of the captured variables. */
  readonly names: readonly string[];
  /** The variables that hold a library's object. The generator goes on taking new values for these. */
  readonly renewedNames: readonly string[];
  /** The variables out of which the code takes only primitives. A worker need not watch their plain data. */
  readonly readOnlyNames: readonly string[];
}

export interface Property {
  readonly key: string | Ref;
  readonly value?: Ref;
  readonly get?: Ref;
  readonly set?: Ref;
  readonly enumerable: boolean;
  readonly configurable: boolean;
  readonly writable?: boolean;
}

export interface Members {
  readonly properties: Property[];
  readonly isExtensible: boolean;
}

export interface PrivateValues {
  readonly names: string[];
  readonly values: Ref[];
}

/** The built-in kind of object beneath a prototype chain. */
export type ObjectBase = "object" | "array" | "map" | "set" | "error" | "url" | "searchParams" | "cloned" | "valueMap";

export interface ObjectNode extends Members {
  readonly kind: "object";
  readonly base: ObjectBase;
  /** An array's length, a URL's text, or the date or pattern to copy. */
  readonly seed?: unknown;
  /** The prototype is left out when it is the base's own. */
  readonly prototype?: Ref;
  /** A set's items, or a map's keys and values in turn. */
  readonly entries?: Ref[];
  readonly privateFields?: PrivateValues & { readonly classId: string };
}

export interface FunctionNode extends Members {
  readonly kind: "function";
  readonly code: Code;
  readonly name: string;
  /** The code yields an object literal whose only member is the function. */
  readonly isMethod: boolean;
  readonly bindings: Ref[];
  readonly thisValue?: Ref;
}

/** The root of a class's own graph. Its members are the statics. */
export interface ClassNode extends Members {
  readonly kind: "classDefinition";
  readonly code: Code;
  readonly name: string;
  readonly bindings: Ref[];
  readonly parent?: Ref;
  /** This is set for a constructor function, whose prototype is not tied to its parent's. */
  readonly prototypeParent?: Ref;
  readonly computedKeys: Ref[];
  readonly hasConstructor: boolean;
  readonly privateStatics: PrivateValues;
  /** What was put on the prototype after the class was defined. */
  readonly prototypeMembers: Members;
}

/** A library's object. The graph's root is a function that makes it. */
export interface RebuiltNode {
  readonly kind: "rebuilt";
  readonly id: string;
  readonly graph: ShippedGraph;
  /** The refusal, if making it turns out to use the clock or random numbers. It is absent if its code names neither. */
  readonly ifDrawn?: string;
}

/** How a compiler made a CommonJS module look like an ES module. */
export type Interop = "none" | "babel" | "node" | "vite";

export type GraphNode =
  | ObjectNode
  | FunctionNode
  | ClassNode
  /** A primitive, or objects that V8's serializer copies exactly. */
  | { readonly kind: "data"; readonly value: unknown }
  | { readonly kind: "buffer"; readonly bytes: Uint8Array }
  | { readonly kind: "symbol"; readonly description?: string; readonly serial?: number }
  | { readonly kind: "global" }
  /** The worker's faster equal of `Number(x)`. */
  | { readonly kind: "quickNumber" }
  /** The stand-ins that give code the driver's locale. */
  | { readonly kind: "locale"; readonly locale: string }
  | { readonly kind: "hibana"; readonly name: string }
  | { readonly kind: "builtIn"; readonly specifier: string; readonly interop: Interop }
  | { readonly kind: "package"; readonly key: string; readonly interop: Interop }
  | { readonly kind: "member"; readonly of: Ref; readonly key: string | Ref }
  /** Stands in for `require` or `import()` in a function's body. */
  | { readonly kind: "loader"; readonly modules: [specifier: string, module: Ref][]; readonly isAsync: boolean }
  | { readonly kind: "bound"; readonly target: Ref; readonly thisValue: Ref; readonly with: Ref[] }
  | { readonly kind: "handle"; readonly position: number }
  /** Stands in for a context or an RDD that only a class's other methods may need. It throws when it is used. */
  | { readonly kind: "driverOnly"; readonly name: string; readonly what: string }
  /** A node of a class's graph: the class itself when `node` is left out. */
  | { readonly kind: "ofClass"; readonly classId: string; readonly node?: Ref }
  | { readonly kind: "drawGuard" }
  | RebuiltNode;

/** When a call's result counts as drawn from the clock or by chance. A schema is no value, but a date or a string is. */
export type DrawKind = "always" | "unlessFunction" | "ifValue";

/** The name of the function through which a declaration passes what it may have drawn. */
export const DRAW_GUARD = "$hibanaDraw";

/** The name under which a class's code finds its `ClassHooks`. */
export const CLASS_HOOKS = "$hibana";

/** The name of the function to which code hands each value that it memoizes. */
export const MEMO_HOOK = "$memo";
/** The name under which shipped code finds the worker's `splitHook`. */
export const SPLIT_HOOK = "$hibanaSplit";
/** What a rewritten call gives as its count of fields, if it needs them all. */
export const ALL_FIELDS = -1;
/** In such a call's masks of fields, this bit stands for its own field and all after it. */
export const LAST_FIELD_BIT = 31;
/** The name under which shipped code finds the worker's `spreadHook`. */
export const SPREAD_HOOK = "$hibanaSpread";
/** The name under which shipped code finds the worker's `dateHook`. */
export const DATE_HOOK = "$hibanaDate";

export interface PrivateFields {
  read(instance: object): unknown[];
  write(instance: object, values: unknown[]): void;
}

/** What a worker lends a class's rewritten code, and what that code hands back. */
export interface ClassHooks {
  readonly parent: unknown;
  readonly keys: readonly unknown[];
  /** While `isBlank`, constructors and field initializers do nothing. */
  readonly mode: { isBlank: boolean };
  readonly parentArguments: readonly unknown[];
  fields?: PrivateFields;
  statics?: PrivateFields;
}
