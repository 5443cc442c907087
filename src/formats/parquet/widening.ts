import { badInput, quoted } from "../read/input-errors.ts";
import { rowMaker } from "../read/row-maker.ts";
import { type FieldType, NULL_TYPE, type StructType } from "./row-type.ts";

type Widener = (value: unknown) => unknown;

const UNCHANGED: Widener = (value) => value;

/** Turns a row of one file's type into a row of the type that all the source's files share. */
export function widener(own: StructType, merged: StructType, path: string): Widener {
  function fieldWidener(from: FieldType, to: FieldType, name: string): Widener {
    if (from.kind === "null" || JSON.stringify(from) === JSON.stringify(to)) return UNCHANGED;
    const widen = contentWidener(from, to, name);
    return (value) => (value === null || value === undefined ? value : widen(value as never));
  }

  function contentWidener(from: FieldType, to: FieldType, name: string): (value: never) => unknown {
    if (from.kind === "struct" && to.kind === "struct") return structWidener(from, to);
    if (from.kind === "list" && to.kind === "list") {
      const widenElement = fieldWidener(from.element, to.element, name);
      return (list: unknown[]) => list.map(widenElement);
    }
    if (from.kind === "map" && to.kind === "map") {
      const widenKey = fieldWidener(from.key, to.key, name);
      const widenValue = fieldWidener(from.value, to.value, name);
      return (map: Map<unknown, unknown>) =>
        new Map([...map].map(([key, value]) => [widenKey(key), widenValue(value)]));
    }
    if (to.kind === "bigint") return BigInt;
    return from.kind === "bigint" ? (value: bigint) => exactNumber(value, name, path) : UNCHANGED;
  }

  function structWidener(from: StructType, to: StructType): (struct: Record<string, unknown>) => unknown {
    const ownTypes = new Map(from.fields);
    const readers = to.fields.map(([name, type]): ((struct: Record<string, unknown>) => unknown) => {
      if (!ownTypes.has(name)) return () => null;
      const widen = fieldWidener(ownTypes.get(name) ?? NULL_TYPE, type, name);
      return (struct) => widen(struct[name]);
    });
    const makeStruct = rowMaker(to.fields.map(([name]) => name));
    return (struct) => makeStruct(readers.map((read) => read(struct)));
  }

  return structWidener(own, merged) as Widener;
}

function exactNumber(value: bigint, name: string, path: string): number {
  if (BigInt(Number(value)) === value) return Number(value);
  throw badInput(
    path,
    `its column ${quoted(name)} holds numbers in another file, and no number is exactly ${value}. ` +
      "Set mergeSchema: false to get each file's own types.",
  );
}
