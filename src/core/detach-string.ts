/** V8 copies substrings shorter than this, and makes longer ones views of their parent. */
const MIN_SLICED_LENGTH = 13;

/** An equal string that does not keep alive the larger string that `text` may have been sliced from. */
export function detachString(text: string): string {
  // Slicing a concatenation first flattens it into new memory.
  return text.length < MIN_SLICED_LENGTH ? text : ` ${text}`.slice(1);
}
