// Code that cannot be read, such as a package's, may ask for an environment variable that only the driver has.
// A name that `process.env` lacks is looked for in its prototype, which is where such a read is noticed.
import { HibanaError } from "../core/errors.ts";
import { envRemedy } from "../plan/environment.ts";

const ORIGINAL_PROTOTYPE: object = Object.getPrototypeOf(process.env);

/** Refuses reads of the variables that one context's workers lack. */
export class WithheldVariables {
  /** The latest refusal. It is kept because a package may catch it, or wrap it in an error of its own. */
  refusal: HibanaError | undefined;
  #names: readonly PropertyKey[] = [];
  readonly #prototype = new Proxy(ORIGINAL_PROTOTYPE, {
    get: (target, name, receiver): unknown => Reflect.get(target, this.#checked(name), receiver),
    has: (target, name): boolean => Reflect.has(target, this.#checked(name)),
  });

  watch(names: readonly string[]): void {
    this.#names = names;
    Object.setPrototypeOf(process.env, this.#prototype);
  }

  static stopWatching(): void {
    Object.setPrototypeOf(process.env, ORIGINAL_PROTOTYPE);
  }

  #checked(name: PropertyKey): PropertyKey {
    if (typeof name !== "string" || !this.#names.includes(name)) return name;
    const cause = `A function, or a package that it uses, reads process.env.${name}, which is set on the driver but not on workers`;
    const remedy = `${envRemedy(name)}. For workers to do without it, give { ${name}: undefined }.`;
    this.refusal = new HibanaError("CANNOT_SHIP", `${cause}. ${remedy}`);
    throw this.refusal;
  }
}
