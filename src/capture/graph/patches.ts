import { PATCHABLE } from "../../plan/patchable.ts";
import type { Trail } from "../refusal.ts";
import { ownerOf } from "../runtime/closure.ts";
import { isNative } from "../syntax/function-facts.ts";
import { encodeProperty } from "./encode-object.ts";
import type { GraphBuilder } from "./graph-builder.ts";

/** Sends along the methods that the program added to built-ins, as in `Array.prototype.sum = ...`, under these names. */
export function encodePatches(builder: GraphBuilder, propertyNames: ReadonlySet<string>, trail: Trail): void {
  const names = propertyNames.has("stringify") ? [...propertyNames, "toJSON"] : propertyNames;
  for (const name of names) {
    if (builder.patchedNames.has(name)) continue;
    builder.patchedNames.add(name);
    for (const target of PATCHABLE) {
      const descriptor = Object.getOwnPropertyDescriptor(target, name);
      const method: unknown = descriptor?.value ?? descriptor?.get;
      if (!descriptor || typeof method !== "function" || isNative(method) || ownerOf(method) !== "user") continue;
      const patched = { parent: trail, label: "a patched built-in" };
      const property = encodeProperty(builder, name, { ...descriptor, configurable: true }, patched);
      builder.setUp.push({ kind: "patch", target: builder.ref(target, patched), property });
    }
  }
}
