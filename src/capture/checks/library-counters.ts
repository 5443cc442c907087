import { Refusal, type Trail } from "../refusal.ts";
import { type Located, ownerOf } from "../runtime/closure.ts";
import { nameOf } from "../runtime/members.ts";
import { memberOf } from "./captured-values.ts";

const REASON = "counts on each worker by itself, so its ids would repeat";
const REMEDY = "Number the records with zipWithUniqueId or zipWithIndex, or use crypto.randomUUID().";

/** lodash keeps the count of `uniqueId` in the package itself, of which tasks get no copy. */
export function refuseUniqueId(code: Located, trail: Trail): void {
  for (const [label, uses] of code.facts.free) {
    const found = code.lookUp(label);
    if (typeof found !== "object") continue;
    for (const { path, node } of uses) {
      const isNamed = path.length === 0 ? isUniqueId(found.value) : path.at(-1) === "uniqueId";
      const value = isNamed && path.reduce((holder, key) => memberOf(holder, key ?? ""), found.value);
      if (typeof value !== "function" || ownerOf(value) !== "package") continue;
      const named = { parent: trail, label: path.length === 0 ? label : "uniqueId", place: () => code.placeOf(node) };
      throw new Refusal(named, REASON, REMEDY);
    }
  }
}

function isUniqueId(value: unknown): boolean {
  return typeof value === "function" && nameOf(value) === "uniqueId";
}
