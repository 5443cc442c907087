// V8 is slow at literals that spread an object and then add to it. It calls into its runtime for each added field, and
// on Node 20 it gives each result a hidden class of its own, which slows all that touches it.
import { types } from "node:util";
import { compile, keysTest, objectLiteral } from "../codec/generated-code.ts";

const ADDING_TO_CLONES_IS_SLOW = process.versions.node.startsWith("20.");
/** Code is compiled after this many sources that had none, and again whenever their number has grown fourfold. */
const MISSES_BEFORE_COMPILING = 256;
const MOST_COMPILED_FIELDS = 100;
const NOTHING: object | undefined = undefined;

/** Copies an object of one shape, and adds fields that are `null`. Gives nothing for an object of another shape. */
type QuickCopy = (source: object) => object | undefined;

/** Serves the literals that spread one object and then set the same fields. */
class Extension {
  /** Gives `copy`, with the values of `fields`. */
  readonly set: (copy: object, fields: object) => object;
  readonly #added: readonly string[];
  #quickCopy: QuickCopy | undefined;
  #misses = 0;
  #missesAtNextCompiling = MISSES_BEFORE_COMPILING;

  constructor(added: readonly string[]) {
    const stores = added.map((name) => `copy[${JSON.stringify(name)}] = fields[${JSON.stringify(name)}];`);
    this.set = compile("copy, fields", `${stores.join(" ")} return copy;`);
    this.#added = added;
  }

  /** Gives what spreading the source would. The added fields may be there too, to be set. */
  copy(source: unknown): object {
    // A proxy would notice the questions.
    if (typeof source === "object" && source !== null && !types.isProxy(source)) {
      const copy = this.#quickCopy?.(source);
      if (copy) return copy;
      if (++this.#misses === this.#missesAtNextCompiling) this.#compileFor(Object.keys(source));
    }
    // V8 clones the first object that a literal spreads, and copies a later one field by field.
    return ADDING_TO_CLONES_IS_SLOW ? { ...NOTHING, ...(source as object) } : { ...(source as object) };
  }

  #compileFor(names: readonly string[]): void {
    this.#missesAtNextCompiling *= 4;
    if (names.length > MOST_COMPILED_FIELDS) return;
    const copied = names.map((name) => [name, `source[${JSON.stringify(name)}]`] as const);
    const blanks = this.#added.filter((name) => !names.includes(name)).map((name) => [name, "null"] as const);
    const source = `const hasKeys = ${keysTest(names)};
      return (source) => {
        if (!hasKeys(source) || Object.getOwnPropertySymbols(source).length > 0) return undefined;
        return ${objectLiteral([...copied, ...blanks])};
      };`;
    this.#quickCopy = compile<() => QuickCopy>("", source)();
  }
}

const extensions = new Map<string, Extension>();

/** The source that `cloned` passed over. No other code runs before `copied` takes it. */
let waiting: unknown;

/** What rewritten literals use. */
export const spreadHook: object = {
  /** `added` names the fields that the literal sets after its spread, with commas between them. */
  adding(added: string): Extension {
    let extension = extensions.get(added);
    if (!extension) {
      extension = new Extension(added.split(","));
      extensions.set(added, extension);
    }
    return extension;
  },

  /** For any other literal. Exactly one of `cloned` and `copied` gives the source, and the other nothing. */
  cloned(source: unknown): unknown {
    if (!ADDING_TO_CLONES_IS_SLOW) return source;
    waiting = source;
    return undefined;
  },

  copied(): unknown {
    const source = waiting;
    waiting = undefined;
    return source;
  },
};
