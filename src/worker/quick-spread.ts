// V8 clones the first object that a literal spreads. That is quick, but on Node 20 a field that is then added
// gives each clone a hidden class of its own, which slows all that touches it. A later spread copies field by field,
// which is slow too. So a literal that runs often is given a copy to clone that already has the added fields.
import { types } from "node:util";
import { compile, keysTest, objectLiteral } from "../codec/generated-code.ts";

const ADDING_TO_CLONES_IS_SLOW = process.versions.node.startsWith("20.");
/** Code is compiled after this many sources that had none, and again whenever their number has grown fourfold. */
const MISSES_BEFORE_COMPILING = 256;
const MOST_COMPILED_FIELDS = 100;

/** Copies an object of one shape, and adds fields that are `null`. Gives nothing for an object of another shape. */
type Widen = (source: object) => object | undefined;

/** Serves the literals that set the same fields after their spread. */
class Widener {
  readonly #added: readonly string[];
  #widen: Widen | undefined;
  #misses = 0;
  #missesAtNextCompiling = MISSES_BEFORE_COMPILING;

  constructor(added: readonly string[]) {
    this.#added = added;
  }

  /** Gives an object that spreads as the source does and has the added fields too, if there is a quick way to one. */
  widened(source: object): object | undefined {
    const copy = this.#widen?.(source);
    if (copy) return copy;
    if (this.#added.every((name) => Object.hasOwn(source, name))) return source;
    if (++this.#misses === this.#missesAtNextCompiling) {
      this.#missesAtNextCompiling *= 4;
      const names = Object.keys(source);
      if (names.length <= MOST_COMPILED_FIELDS) this.#widen = compileWiden(names, this.#added);
    }
    return undefined;
  }
}

function compileWiden(names: readonly string[], added: readonly string[]): Widen {
  const copied = names.map((name) => [name, `source[${JSON.stringify(name)}]`] as const);
  const blanks = added.filter((name) => !names.includes(name)).map((name) => [name, "null"] as const);
  const source = `const hasKeys = ${keysTest(names)};
    return (source) => {
      if (!hasKeys(source) || Object.getOwnPropertySymbols(source).length > 0) return undefined;
      return ${objectLiteral([...copied, ...blanks])};
    };`;
  return compile<() => Widen>("", source)();
}

const wideners = new Map<string, Widener>();

function widenerFor(added: string): Widener {
  let widener = wideners.get(added);
  if (!widener) {
    widener = new Widener(added.split(","));
    wideners.set(added, widener);
  }
  return widener;
}

/** The source that `cloned` passed over. No other code runs before `copied` takes it. */
let waiting: unknown;

/** What rewritten literals use. Exactly one of the two gives the source's fields, and the other nothing. */
export const spreadHook: object = {
  /** `added` names the fields that the literal goes on to set, with commas between them, if they are known. */
  cloned(source: unknown, added?: string): unknown {
    if (!ADDING_TO_CLONES_IS_SLOW) return source;
    // A proxy would notice the questions.
    const isOrdinary = typeof source === "object" && source !== null && !types.isProxy(source);
    const widened = isOrdinary && added !== undefined ? widenerFor(added).widened(source) : undefined;
    if (!widened) waiting = source;
    return widened;
  },

  copied(): unknown {
    const source = waiting;
    waiting = undefined;
    return source;
  },
};
