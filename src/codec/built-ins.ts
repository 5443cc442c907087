import { typeOfObject, typeOfPrototype, type ValueKind } from "../core/value-kind.ts";
import { corruptBlock } from "./byte-reader.ts";

type Constructor = { new (argument?: unknown): object; readonly prototype: object };

/** The name comes from stored bytes, so only a built-in of the expected kind will do. */
function builtInNamed(name: string, kind: ValueKind): Constructor {
  const found: Constructor | undefined = Object.getOwnPropertyDescriptor(globalThis, name)?.value;
  const type = typeof found === "function" && found.prototype ? typeOfPrototype(found.prototype) : undefined;
  if (found === undefined || type?.kind !== kind || type.isInstance) {
    throw corruptBlock(`it holds a ${JSON.stringify(name)}, which this version of Node does not have`);
  }
  return found;
}

/** Gives a function that copies bytes into a new value of this type. */
export function bytesMaker(name: string): (bytes: Uint8Array) => object {
  if (name === "Buffer") return (bytes) => Buffer.from(bytes);
  if (name === "Uint8Array") return (bytes) => new Uint8Array(bytes);
  if (name === "ArrayBuffer") return (bytes) => new Uint8Array(bytes).buffer;
  const View = builtInNamed(name, "bytes");
  return (bytes) => new View(new Uint8Array(bytes).buffer);
}

/** Gives a function that makes a real error of this type with no properties. */
export function errorMaker(name: string): () => object {
  const BuiltInError = builtInNamed(name, "error");
  return () => {
    const error = name === "AggregateError" ? new BuiltInError([]) : new BuiltInError();
    for (const property of Object.getOwnPropertyNames(error)) Reflect.deleteProperty(error, property);
    return error;
  };
}

/** Copies a built-in's content into an instance of a subclass, without running the subclass's methods. */
export function copyContent(source: object, target: object): object {
  const { kind } = typeOfObject(source);
  if (kind === "array") Object.assign(target, source, { length: (source as unknown[]).length });
  if (kind === "date") Date.prototype.setTime.call(target, (source as Date).getTime());
  if (kind === "set") for (const member of source as Set<unknown>) Set.prototype.add.call(target, member);
  if (kind === "map") {
    for (const [key, value] of source as Map<unknown, unknown>) Map.prototype.set.call(target, key, value);
  }
  return target;
}

export function parseHexBigInt(hex: string): bigint {
  return hex.startsWith("-") ? -BigInt(`0x${hex.slice(1)}`) : BigInt(`0x${hex}`);
}
