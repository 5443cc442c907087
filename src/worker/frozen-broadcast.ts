import { crc32 } from "node:zlib";
import type { ClassRegistry } from "../core/class-registry.ts";
import { HibanaError } from "../core/errors.ts";

const REMEDY = "A broadcast value is shared by every task on a worker, so it is read-only. Change a copy of it.";

function refuseChange(): never {
  throw new HibanaError("BAD_VALUE", REMEDY);
}

export function broadcastChanged(): HibanaError {
  return new HibanaError(
    "BAD_VALUE",
    `A function changed a typed array, a URL or a #field inside a broadcast. ${REMEDY}`,
  );
}

/** A broadcast value that no task can change for the tasks after it. */
export class FrozenBroadcast {
  readonly value: unknown;
  readonly #classes: ClassRegistry;
  /** Bytes, URLs and `#fields` cannot be frozen, so they are watched. */
  readonly #buffers: Uint8Array[] = [];
  readonly #watched: { readonly read: () => unknown[]; readonly original: readonly unknown[] }[] = [];
  readonly #checksum: number;

  constructor(value: unknown, classes: ClassRegistry) {
    this.value = value;
    this.#classes = classes;
    const pending = [value];
    while (pending.length > 0) this.#freeze(pending.pop(), pending);
    this.#checksum = this.#checksumNow();
  }

  get wasChanged(): boolean {
    if (this.#checksumNow() !== this.#checksum) return true;
    return this.#watched.some(({ read, original }) => read().some((now, at) => !Object.is(now, original[at])));
  }

  #freeze(value: unknown, pending: unknown[]): void {
    if (typeof value !== "object" || value === null || value instanceof RegExp) return;
    if (ArrayBuffer.isView(value)) {
      this.#buffers.push(new Uint8Array(value.buffer, value.byteOffset, value.byteLength));
      return;
    }
    // An object that the value holds twice is frozen already.
    if (!Object.isExtensible(value)) return;
    if (value instanceof ArrayBuffer) this.#buffers.push(new Uint8Array(value));
    if (value instanceof URL) this.#watch(() => [value.href]);
    if (value instanceof Map) for (const entry of value) pending.push(entry[0], entry[1]);
    if (value instanceof Set) for (const member of value) pending.push(member);
    for (const name of mutatorsOf(value)) Object.defineProperty(value, name, { value: refuseChange });
    for (const field of Array.isArray(value) ? value : Object.values(value)) pending.push(field);
    pending.push(...this.#watchPrivateFields(value));
    Object.freeze(value);
  }

  #watchPrivateFields(value: object): unknown[] {
    const prototype = Object.getPrototypeOf(value);
    const isPlain = prototype === null || prototype === Object.prototype || prototype === Array.prototype;
    const fields = isPlain ? undefined : this.#classes.codecOf(prototype)?.privateFields;
    if (!fields) return [];
    return this.#watch(() => fields.read(value));
  }

  #watch(read: () => unknown[]): unknown[] {
    const original = read();
    this.#watched.push({ read, original });
    return original;
  }

  #checksumNow(): number {
    return this.#buffers.reduce((checksum, bytes) => crc32(bytes, checksum), 0);
  }
}

const DATE_SETTERS = Object.getOwnPropertyNames(Date.prototype).filter((name) => name.startsWith("set"));

/** The methods that change what freezing does not reach. */
function mutatorsOf(value: object): readonly string[] {
  if (value instanceof Map) return ["set", "delete", "clear"];
  if (value instanceof Set) return ["add", "delete", "clear"];
  return value instanceof Date ? DATE_SETTERS : [];
}
