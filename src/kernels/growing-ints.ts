/** Gives a copy with room for `index`, or the array itself if it has room. New elements are zero. */
export function withRoomFor(ints: Int32Array, index: number): Int32Array {
  if (index < ints.length) return ints;
  const grown = new Int32Array(Math.max(16, 2 ** (32 - Math.clz32(index))));
  grown.set(ints);
  return grown;
}

export const NO_INTS: Int32Array = new Int32Array(0);
