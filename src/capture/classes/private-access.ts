import { HibanaError } from "../../core/errors.ts";
import { evaluateInClass, privateFieldsOf } from "../../core/inspector.ts";
import type { PrivateFields } from "../../plan/shipped-graph.ts";
import {
  type Constructor,
  joinPrivateFields,
  PLACEHOLDER_ARGUMENTS,
  withoutOwnProperties,
} from "../../plan/shipped-instance.ts";
import { ownerOf } from "../runtime/closure.ts";
import { factsOf, textOf } from "../syntax/function-facts.ts";
import { accessorsSource, privateFieldNames } from "./class-source.ts";

interface Level {
  readonly type: object;
  readonly names: string[];
}

interface Maker {
  readonly args: readonly unknown[];
  readonly fields: PrivateFields;
}

/** Tried in turn, until a constructor that checks its arguments is content. */
const ARGUMENT_LISTS: readonly (readonly unknown[])[] = [
  PLACEHOLDER_ARGUMENTS,
  ...[1, "a", 1n].map((value) => PLACEHOLDER_ARGUMENTS.map(() => value)),
  [],
];

const SILENT_CONSOLE = new Proxy({}, { get: () => () => {} }) as Console;

/**
 * The `#fields` of the driver's own instances. The inspector can read them, slowly. Only the class's constructor can
 * give them to a new object, and while it runs, fast accessors are taken from inside the class.
 */
export class PrivateAccess implements PrivateFields {
  readonly #type: Constructor;
  readonly #levels: readonly Level[];
  #maker: Maker | "none" | undefined;
  /** Set once the class is known to leave the outside world alone. */
  mayConstruct = false;

  private constructor(type: Constructor, levels: readonly Level[]) {
    this.#type = type;
    this.#levels = levels;
  }

  /** The result is undefined when neither the class nor any that it extends has `#fields`. */
  static of(type: Constructor): PrivateAccess | undefined {
    const levels: Level[] = [];
    for (let link = type; link !== Function.prototype && ownerOf(link) === "user"; link = Object.getPrototypeOf(link)) {
      const { node } = factsOf(textOf(link));
      const names = node.type === "ClassExpression" ? privateFieldNames(node, false) : [];
      if (names.length > 0) levels.unshift({ type: link, names });
    }
    return levels.length > 0 ? new PrivateAccess(type, levels) : undefined;
  }

  /** Runs none of the user's code. */
  inspect(instance: object): [name: string, value: unknown][] {
    const names = this.#levels.flatMap((level) => level.names);
    // A built-in that the class extends may have fields of its own, which come first.
    const fields = privateFieldsOf(instance).slice(-names.length);
    if (fields.length === names.length) return fields;
    throw new HibanaError(
      "BAD_VALUE",
      `An object with the prototype of ${this.#type.name} lacks its #fields. Make it with new.`,
    );
  }

  read(instance: object): unknown[] {
    const maker = this.#findMaker();
    return maker === "none" ? this.inspect(instance).map(([, value]) => value) : maker.fields.read(instance);
  }

  write(instance: object, values: unknown[]): void {
    this.#requireMaker().fields.write(instance, values);
  }

  create(): object {
    return withoutOwnProperties(this.#construct(this.#requireMaker().args));
  }

  /** A constructor that checks its arguments is most likely content with the fields of a real instance. */
  expect(values: readonly unknown[]): void {
    if (this.#findMaker() !== "none") return;
    const copies = values.map(shallowCopy);
    const names = this.#levels.flatMap((level) => level.names);
    const options = Object.fromEntries(names.map((name, index) => [name.slice(1), copies[index]]));
    this.#maker = this.#makerFrom([copies, [options], copies.toReversed()]);
  }

  #requireMaker(): Maker {
    const maker = this.#findMaker();
    if (maker !== "none") return maker;
    throw new HibanaError(
      "BAD_VALUE",
      `Instances of ${this.#type.name} cannot come back to the driver. Only its constructor can make its #fields, and ` +
        "that one rejects stand-in arguments, freezes public fields or has outside effects. Map the instances to " +
        "plain objects first, or use ordinary fields.",
    );
  }

  #findMaker(): Maker | "none" {
    this.#maker ??= this.#makerFrom(ARGUMENT_LISTS);
    return this.#maker;
  }

  #makerFrom(argumentLists: readonly (readonly unknown[])[]): Maker | "none" {
    const args = this.mayConstruct ? argumentLists.find((candidate) => this.#accepts(candidate)) : undefined;
    if (!args) return "none";
    const accessors = ({ type, names }: Level): PrivateFields => {
      return evaluateInClass(type, accessorsSource(names), () => this.#construct(args)) as PrivateFields;
    };
    return { args, fields: joinPrivateFields(this.#levels.map(accessors)) };
  }

  #accepts(args: readonly unknown[]): boolean {
    try {
      const instance = this.#construct(args);
      // Freezing does not reach `#fields`.
      const canBeFilled = Object.isExtensible(instance) || Reflect.ownKeys(instance).length === 0;
      return canBeFilled && Object.getPrototypeOf(instance) === this.#type.prototype;
    } catch {
      return false;
    }
  }

  /** The program did not ask for this `new`, so what it logs is dropped. */
  #construct(args: readonly unknown[]): object {
    const { console } = globalThis;
    globalThis.console = SILENT_CONSOLE;
    try {
      return new this.#type(...args);
    } finally {
      globalThis.console = console;
    }
  }
}

function shallowCopy(value: unknown): unknown {
  if (Array.isArray(value)) return value.slice();
  return value && Object.getPrototypeOf(value) === Object.prototype ? { ...value } : value;
}
