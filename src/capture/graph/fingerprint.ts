import { createHash } from "node:crypto";
import { types } from "node:util";
import type { ShippedGraph } from "../../plan/shipped-graph.ts";

const FLUSH_CHARACTERS = 64 * 1024;

export function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 32);
}

/** A hash of code and values. V8's serialized bytes will not do: they vary with how V8 happens to hold a value. */
export function fingerprint(graph: ShippedGraph): string {
  const writer = new Fingerprint();
  writer.addGraph(graph);
  return writer.finish();
}

function isManyNumbers(array: unknown[]): array is number[] {
  // `findIndex` visits holes too. NaN has many bit patterns.
  return array.length > 64 && array.findIndex((item) => typeof item !== "number" || Number.isNaN(item)) < 0;
}

class Fingerprint {
  readonly #hash = createHash("sha256");
  readonly #seen = new Map<object, number>();
  #pending = "";

  addGraph({ nodes, root, setUp }: ShippedGraph): void {
    this.#add([root, setUp]);
    for (const node of nodes) {
      // Where code stands in its file, and the order in which symbols were met, are left out.
      if (node.kind === "rebuilt") this.addGraph(node.graph);
      else if (node.kind === "symbol") this.#add([node.description, node.serial === undefined]);
      else this.#add("code" in node ? { ...node, code: node.code.plainSource ?? node.code.source } : node);
    }
  }

  finish(): string {
    this.#flush();
    return this.#hash.digest("hex").slice(0, 32);
  }

  #add(value: unknown): void {
    if (typeof value === "string") this.#pending += `"${value.length}:${value}`;
    else if (typeof value === "bigint") this.#pending += `${value}n,`;
    else if (typeof value !== "object" || value === null) this.#pending += Object.is(value, -0) ? "-0," : `${value},`;
    else if (this.#seen.has(value)) this.#pending += `@${this.#seen.get(value)},`;
    else this.#addObject(value);
    if (this.#pending.length > FLUSH_CHARACTERS) this.#flush();
  }

  #addObject(object: object): void {
    this.#seen.set(object, this.#seen.size);
    if (Array.isArray(object) && isManyNumbers(object)) {
      this.#pending += "[numbers";
      this.#addBytes(new Uint8Array(Float64Array.from(object).buffer));
    } else if (Array.isArray(object)) {
      const values = Object.values(object);
      this.#pending += `[${object.length},`;
      for (const item of values.length === object.length ? values : Object.entries(object)) this.#add(item);
    } else if (Object.getPrototypeOf(object) === Object.prototype) {
      this.#pending += "{";
      for (const key of Object.keys(object)) {
        this.#add(key);
        this.#add((object as Record<string, unknown>)[key]);
      }
    } else {
      this.#pending += Object.prototype.toString.call(object);
      this.#addContents(object);
    }
    this.#pending += "}";
  }

  #addContents(object: object): void {
    if (types.isMap(object)) for (const key of object.keys()) this.#add(key);
    if (types.isMap(object) || types.isSet(object)) for (const item of object.values()) this.#add(item);
    else if (types.isDate(object)) this.#add(object.getTime());
    else if (ArrayBuffer.isView(object))
      this.#addBytes(new Uint8Array(object.buffer, object.byteOffset, object.byteLength));
    else if (types.isArrayBuffer(object)) this.#addBytes(new Uint8Array(object));
    else this.#add(String(object));
  }

  #addBytes(bytes: Uint8Array): void {
    this.#add(bytes.length);
    this.#flush();
    this.#hash.update(bytes);
  }

  #flush(): void {
    // The text is hashed as UTF-16, which keeps lone surrogates apart.
    this.#hash.update(this.#pending, "utf16le");
    this.#pending = "";
  }
}
