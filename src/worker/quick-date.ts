const { valueOf: builtInValueOf, [Symbol.toPrimitive]: builtInToPrimitive, getTime } = Date.prototype;

/** Gives the number that `<` would make of an ordinary date. Any other value stays as it is, for `<` to convert. */
export function dateHook(value: unknown): unknown {
  const isOrdinary =
    value instanceof Date && value.valueOf === builtInValueOf && value[Symbol.toPrimitive] === builtInToPrimitive;
  return isOrdinary ? getTime.call(value) : value;
}
