/** V8 copies substrings shorter than this, and makes longer ones views of their parent. */
const MIN_SLICED_LENGTH = 13;

/** An equal string that does not keep alive the larger string that `text` may have been sliced from. */
export function detachString(text: string): string {
  // Joining copies into a flat string. V8 compares those ten times faster than views.
  return text.length < MIN_SLICED_LENGTH ? text : [text.slice(0, 1), text.slice(1)].join("");
}
