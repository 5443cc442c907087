import { HibanaError } from "../../core/errors.ts";
import { chainOf } from "../../plan/shipped-names.ts";

/** Finds a memo key such as `${a}:${b}` that two different lists of parts both give. One would get the other's value. */
export class JoinedKeys {
  /** The first fault that was found. It is not thrown, since the function could catch it. */
  clash: HibanaError | undefined;
  /** For each table and key, these are the lengths of the parts that first gave the key. */
  readonly #lengths = new Map<string, Map<unknown, string>>();

  /** Parts that are free of the `separators` can be told from the key, so they need not be remembered. */
  note(key: unknown, parts: unknown, table: string, separators: string | null): void {
    if (!Array.isArray(parts)) return;
    if (separators !== null && !parts.some((part) => holdsAny(`${part}`, separators))) return;
    const lengths = parts.map((part) => `${part}`.length).join();
    const keys = this.#lengths.get(table) ?? new Map<unknown, string>();
    this.#lengths.set(table, keys);
    if (!keys.has(key)) keys.set(key, lengths);
    if (keys.get(key) === lengths) return;
    this.clash ??= new HibanaError(
      "CANNOT_SHIP",
      `A function uses \`${chainOf([table])}\`, which is a memo whose key is the same text for different parts, ` +
        "because a part holds the separator. Make the key with JSON.stringify([a, b]).",
    );
  }
}

function holdsAny(text: string, characters: string): boolean {
  for (const character of characters) if (text.includes(character)) return true;
  return false;
}
