const WIDE_PASS_BITS = 11;
const NARROW_PASS_BITS = 8;
const FEWEST_FOR_WIDE_PASSES = 4096;

/** Sorts stretches of `order` by a 32-bit digit each, stably, least significant bits first. */
export class RadixSorter {
  readonly order: Uint32Array;
  /** The caller sets `digits[i]` for `order[i]`. The two move together. */
  readonly digits: Uint32Array;
  readonly #spareOrder: Uint32Array;
  readonly #spareDigits: Uint32Array;
  readonly #places = new Uint32Array(1 << WIDE_PASS_BITS);

  constructor(order: Uint32Array) {
    this.order = order;
    this.digits = new Uint32Array(order.length);
    this.#spareOrder = new Uint32Array(order.length);
    this.#spareDigits = new Uint32Array(order.length);
  }

  sort(start: number, end: number): void {
    const { digits } = this;
    let differingBits = 0;
    for (let index = start; index < end; index++) differingBits |= digits[index] ^ digits[start];
    const passBits = end - start < FEWEST_FOR_WIDE_PASSES ? NARROW_PASS_BITS : WIDE_PASS_BITS;
    const mask = (1 << passBits) - 1;
    for (let shift = 0; shift < 32; shift += passBits) {
      if (((differingBits >>> shift) & mask) !== 0) this.#pass(start, end, shift, mask);
    }
  }

  #pass(start: number, end: number, shift: number, mask: number): void {
    const { order, digits } = this;
    const spareOrder = this.#spareOrder;
    const spareDigits = this.#spareDigits;
    const places = this.#places.fill(0, 0, mask + 1);
    for (let index = start; index < end; index++) places[(digits[index] >>> shift) & mask]++;
    for (let value = 0, place = start; value <= mask; value++) {
      const count = places[value];
      places[value] = place;
      place += count;
    }
    for (let index = start; index < end; index++) {
      const place = places[(digits[index] >>> shift) & mask]++;
      spareOrder[place] = order[index];
      spareDigits[place] = digits[index];
    }
    order.set(spareOrder.subarray(start, end), start);
    digits.set(spareDigits.subarray(start, end), start);
  }
}
