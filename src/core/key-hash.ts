import { checkKeyDepth, keyGuard, keyParts, unsupportedKey } from "./key-parts.ts";
import { typeOfObject } from "./value-kind.ts";

// Stored partitions were placed by this hash: none of its constants or steps may ever change.
const STRING_SEED = 0x2f0b4c47;
const INTEGER_SEED = 0x6a09e667;
const DOUBLE_SEED = 0x3c6ef372;
const BIGINT_SEED = 0x510e527f;
const ARRAY_SEED = 0x1f83d9ab;
const OBJECT_SEED = 0x5be0cd19;
const UNDEFINED_HASH = 0x428a2f98;
const NULL_HASH = 0x71374491;
const FALSE_HASH = 0x3956c25b;
const TRUE_HASH = 0x59f111f1;
const NAN_HASH = 0x12835b01;

const bits = new DataView(new ArrayBuffer(8));
const guard = keyGuard();

/** A well-mixed uint32, equal for keys that `keysEqual` calls equal, and the same on every machine and Node. */
export function hashKey(key: unknown): number {
  if (typeof key === "string") return hashString(key) >>> 0;
  if (typeof key === "number") return hashNumber(key) >>> 0;
  return hashValue(key, 0) >>> 0;
}

/** Buckets are contiguous ranges of hashes, so a coarse bucket is a run of finer ones. */
export function bucketOfHash(hash: number, buckets: number): number {
  return Math.floor((hash * buckets) / 2 ** 32);
}

/** MurmurHash3's finalizer: every input bit reaches every output bit, and no two inputs collide. */
export function avalanche(word: number): number {
  let hash = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return hash ^ (hash >>> 16);
}

function absorb(hash: number, word: number): number {
  const product = Math.imul(hash ^ word, 0x9e3779b1);
  return Math.imul(product ^ (product >>> 15), 0x2c1b3c6d);
}

function hashString(text: string): number {
  const length = text.length;
  let hash = absorb(STRING_SEED, length);
  let index = 1;
  for (; index < length; index += 2) hash = absorb(hash, text.charCodeAt(index - 1) | (text.charCodeAt(index) << 16));
  if (index === length) hash = absorb(hash, text.charCodeAt(index - 1));
  return avalanche(hash);
}

function hashNumber(value: number): number {
  if ((value | 0) === value) return avalanche(value ^ INTEGER_SEED);
  if (Number.isNaN(value)) return NAN_HASH;
  bits.setFloat64(0, value);
  return hashBits(DOUBLE_SEED);
}

function hashBigInt(value: bigint): number {
  const rounded = Number(value);
  // biome-ignore lint/suspicious/noDoubleEquals: compares a number with a bigint exactly
  if ((rounded as number | bigint) == value) return hashNumber(rounded);
  if (BigInt.asIntN(64, value) !== value) return avalanche(hashString(value.toString(16)) ^ BIGINT_SEED);
  bits.setBigInt64(0, value);
  return hashBits(BIGINT_SEED);
}

function hashBits(seed: number): number {
  return avalanche(absorb(absorb(seed, bits.getInt32(0)), bits.getInt32(4)));
}

function hashValue(key: unknown, depth: number): number {
  if (typeof key === "string") return hashString(key);
  if (typeof key === "number") return hashNumber(key);
  if (typeof key === "object") return key === null ? NULL_HASH : hashObject(key, depth);
  if (typeof key === "bigint") return hashBigInt(key);
  if (typeof key === "boolean") return key ? TRUE_HASH : FALSE_HASH;
  if (key === undefined) return UNDEFINED_HASH;
  throw unsupportedKey(key);
}

function hashObject(key: object, depth: number): number {
  checkKeyDepth(depth);
  guard.enter(key, depth);
  if (Array.isArray(key) && key.constructor === Array) return hashSequence(ARRAY_SEED, key, depth + 1);
  const type = typeOfObject(key);
  if (!type.isInstance && type.kind === "array") return hashSequence(ARRAY_SEED, key as unknown[], depth + 1);
  if (!type.isInstance && type.kind === "object") return hashFields(key as Record<string, unknown>, depth + 1);

  const { family, ordered, unordered } = keyParts(key, type);
  let sum = 0;
  for (const member of unordered) sum = (sum + hashValue(member, depth + 1)) | 0;
  return hashSequence(absorb(hashString(family), sum), ordered, depth + 1);
}

function hashSequence(seed: number, elements: ArrayLike<unknown>, depth: number): number {
  let hash = absorb(seed, elements.length);
  for (let index = 0; index < elements.length; index++) hash = absorb(hash, hashValue(elements[index], depth));
  return avalanche(hash);
}

/** A sum, so that the order of the fields does not count. */
function hashFields(key: Record<string, unknown>, depth: number): number {
  const [symbol] = Object.getOwnPropertySymbols(key);
  if (symbol !== undefined) throw unsupportedKey(symbol);
  let sum = OBJECT_SEED;
  for (const name of Object.keys(key)) {
    sum = (sum + avalanche(absorb(absorb(OBJECT_SEED, hashString(name)), hashValue(key[name], depth)))) | 0;
  }
  return avalanche(sum);
}
