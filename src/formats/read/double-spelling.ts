const ZERO = 0x30;
const POINT = 0x2e;
/** With fewer, it is an amount of money, whose cents must be exact. */
const FEWEST_DECIMALS = 3;
/** Every power of ten up to 10^22 is exact as a double. */
const POWERS_OF_TEN = Array.from({ length: 23 }, (_, power) => Number(`1e${power}`));
const LOW_DIGITS = 8;
const PAST_SEVENTEEN_DIGITS = 1e17;
/** Half a unit of the last digit, and a little for printers such as Grisu2, which may take the wrong side of a tie. */
const LARGEST_ERROR = 0.55;
const SPLITTER = 2 ** 27 + 1;

/**
 * Whether a JSON number is what some double gives when it is printed to that many decimals, as `0.10000000000000001`
 * is. False for one with an exponent or over 17 digits. Arithmetic is several times faster than printing and comparing.
 */
export function spellsDouble(token: string): boolean {
  const point = token.indexOf(".");
  const decimals = token.length - point - 1;
  if (point < 0 || decimals < FEWEST_DECIMALS || decimals >= POWERS_OF_TEN.length) return false;

  // The digits, as a whole number in two exact parts.
  let [high, low, lowScale] = [0, 0, 1];
  for (let at = token[0] === "-" ? 1 : 0; at < token.length; at++) {
    const code = token.charCodeAt(at);
    if (code === POINT) continue;
    if (code < ZERO || code > ZERO + 9) return false;
    if (at < token.length - LOW_DIGITS) {
      high = high * 10 + code - ZERO;
    } else {
      low = low * 10 + code - ZERO;
      lowScale *= 10;
    }
  }
  high *= lowScale;
  if (high >= PAST_SEVENTEEN_DIGITS) return false;

  const scale = POWERS_OF_TEN[decimals];
  const guess = (high + low) / scale;
  const nearest = guess + shortfall(high, low, guess, scale) / scale;
  return Math.abs(shortfall(high, low, nearest, scale)) <= LARGEST_ERROR;
}

/** `high + low - a * b`, with what rounding takes from the product put back (Dekker, 1971). */
function shortfall(high: number, low: number, a: number, b: number): number {
  const product = a * b;
  const aTop = topHalf(a);
  const bTop = topHalf(b);
  const lost = aTop * bTop - product + aTop * (b - bTop) + (a - aTop) * bTop + (a - aTop) * (b - bTop);
  return high - product + low - lost;
}

function topHalf(value: number): number {
  const spread = SPLITTER * value;
  return spread - (spread - value);
}
