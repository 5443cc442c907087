/** Where programs add methods of their own. */
export const PATCHABLE: readonly object[] = [Object, Array, String, Number, BigInt, Date, Map, Set, RegExp, Promise]
  .flatMap((type): object[] => [type, type.prototype])
  .concat([Math, JSON]);
