/** Past this, measuring a value costs little beside making it. */
export const BULKY_BYTES = 2048;

const SLOT_BYTES = 8;
const TABLE_ENTRY_BYTES = 32;
const DEEPEST_LEVEL = 16;

/**
 * The least that a value holds, by a walk that is quick enough for every record: sampling would miss a large one
 * among many small ones. The walk ends once it has found `BULKY_BYTES`.
 */
export function bulkOf(value: unknown): number {
  if (typeof value === "string") return value.length;
  return typeof value === "object" && value !== null ? addBulk(0, value, 0) : 0;
}

function addBulk(bytesSoFar: number, holder: object, level: number): number {
  let bytes = bytesSoFar;
  if (Array.isArray(holder)) {
    bytes += holder.length * SLOT_BYTES;
    for (let index = 0; index < holder.length && bytes < BULKY_BYTES; index++) {
      bytes = addField(bytes, holder[index], level);
    }
    return bytes;
  }
  if (ArrayBuffer.isView(holder) || holder instanceof ArrayBuffer) return bytes + holder.byteLength;
  if (holder instanceof Map || holder instanceof Set) {
    bytes += holder.size * TABLE_ENTRY_BYTES;
    return bytes < BULKY_BYTES ? addBulk(bytes, [...holder.values()], level) : bytes;
  }
  for (const name in holder) {
    bytes = addField(bytes + SLOT_BYTES, (holder as Record<string, unknown>)[name], level);
    if (bytes >= BULKY_BYTES) break;
  }
  return bytes;
}

function addField(bytes: number, field: unknown, level: number): number {
  if (typeof field === "string") return bytes + field.length;
  return typeof field === "object" && field !== null && level < DEEPEST_LEVEL
    ? addBulk(bytes, field, level + 1)
    : bytes;
}
