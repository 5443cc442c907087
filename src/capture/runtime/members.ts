// Reads inside live values without running the user's code.

import { types } from "node:util";
import { DRIVER_ONLY, SHARED_HANDLE } from "../../core/shared-handle.ts";
import { isObject } from "../../core/value-kind.ts";
import { textOf } from "../syntax/function-facts.ts";

/** What esbuild writes for an export: `() => name` or `() => from[key]`. */
const EXPORT_GETTER = /^\(\)\s*=>\s*[\w$]+(\[[\w$]+\])?$/;

/** A shared variable, a context or an RDD. */
export function isMarked(object: object): boolean {
  return !types.isProxy(object) && (SHARED_HANDLE in object || DRIVER_ONLY in object);
}

export function isDriverOnly(value: unknown): value is { readonly [DRIVER_ONLY]: unknown } {
  return isObject(value) && !types.isProxy(value) && DRIVER_ONLY in value;
}

export function isModule(object: object): boolean {
  const tag = Object.getOwnPropertyDescriptor(object, Symbol.toStringTag)?.value;
  return tag === "Module" || Object.hasOwn(object, "__esModule");
}

/** An own property. A module's export counts as data, even where a compiler made it a getter. */
export function ownProperty(object: object, key: PropertyKey): PropertyDescriptor | undefined {
  const descriptor = Object.getOwnPropertyDescriptor(object, key);
  const isExport =
    descriptor?.get && !descriptor.set && (isModule(object) || EXPORT_GETTER.test(textOf(descriptor.get)));
  if (!isExport) return descriptor;
  return { value: Reflect.get(object, key), enumerable: descriptor.enumerable, writable: false, configurable: false };
}

/** An own or inherited property. */
export function findProperty(object: object, key: PropertyKey): PropertyDescriptor | undefined {
  for (let link: object | null = object; link; link = Object.getPrototypeOf(link)) {
    if (types.isProxy(link) && !isModule(link)) return undefined;
    const descriptor = ownProperty(link, key);
    if (descriptor) return descriptor;
  }
  return undefined;
}

export function nameOf(fn: object): string {
  const name = Object.getOwnPropertyDescriptor(fn, "name")?.value;
  return typeof name === "string" ? name : "";
}
