import { isObject } from "../../core/value-kind.ts";
import { envRemedy } from "../../plan/environment.ts";
import { Refusal, type Trail } from "../refusal.ts";
import { findProperty } from "../runtime/members.ts";
import type { Use } from "../syntax/uses.ts";

const ON_EVERY_WORKER = /^(AWS_.*|PATH|HOME|TMPDIR|TZ)$/;

/** Finds reads of environment variables that the driver has and a worker lacks. */
export class EnvironmentCheck {
  readonly #given: Readonly<Record<string, string>>;
  readonly #words: Iterable<string>[] = [];
  #computedRead: Trail | undefined;

  constructor(given: Readonly<Record<string, string>>) {
    this.#given = given;
  }

  /** `trailOf` says where a use is. With `mustMatch`, a worker must see the very value that the driver saw. */
  checkUses(uses: readonly Use[], value: unknown, trailOf: (use: Use) => Trail, mustMatch: boolean): void {
    for (const use of uses) {
      let holder = value;
      for (let depth = 0; isObject(holder); depth++) {
        const key = use.path[depth];
        if (holder === process && key === "argv") {
          throw new Refusal(
            { ...trailOf(use), label: "process.argv" },
            "differs on a worker",
            "Copy it to a const first.",
          );
        }
        if (holder === process.env) {
          if (key === undefined) this.noteComputedRead(trailOf(use));
          else if (use.kind !== "write") this.#checkName(key, trailOf(use), mustMatch);
          break;
        }
        if (key === undefined) break;
        holder =
          holder === process || holder === globalThis ? Reflect.get(holder, key) : findProperty(holder, key)?.value;
      }
    }
  }

  noteComputedRead(trail: Trail): void {
    this.#computedRead ??= trail;
  }

  /** Strings and property names in what is shipped. With `process.env[name]`, any of them may be the name. */
  noteWords(words: Iterable<string>): void {
    this.#words.push(words);
  }

  finish(): void {
    if (!this.#computedRead) return;
    for (const words of this.#words) for (const word of words) this.#checkName(word, this.#computedRead, false);
  }

  #checkName(name: string, trail: Trail, mustMatch: boolean): void {
    const onDriver = Object.hasOwn(process.env, name) ? process.env[name] : undefined;
    const read = { ...trail, label: `process.env.${name}`, declaration: undefined };
    if (Object.hasOwn(this.#given, name)) {
      if (!mustMatch || this.#given[name] === onDriver) return;
      throw new Refusal(read, "has another value on workers", "Give workers the driver's value in the env option.");
    }
    if (onDriver === undefined || ON_EVERY_WORKER.test(name)) return;
    // A declaration that is evaluated again has its constants evaluated again too, so a copy would not help.
    const remedy = `${envRemedy(name)}${mustMatch ? "" : ", or copy it to a const first"}.`;
    throw new Refusal(read, "is set on the driver but not on workers", remedy);
  }
}
