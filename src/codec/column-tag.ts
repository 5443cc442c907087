/** The first byte of a column. Stored blocks hold these numbers: never change or reuse one. */
export const Tag = {
  undefined: 0,
  null: 1,
  boolean: 2,
  constantInteger: 3,
  uint8: 4,
  int16: 5,
  int32: 6,
  float64: 7,
  int64: 8,
  bigint: 9,
  string: 10,
  union: 11,
  tuple: 12,
  list: 13,
  holes: 14,
  struct: 15,
  bareObject: 16,
  instance: 17,
  subclass: 18,
  properties: 19,
  date: 20,
  bytes: 21,
  map: 22,
  valueMap: 23,
  set: 24,
  regexp: 25,
  url: 26,
  error: 27,
  /** This tag exists from format version 2 on. */
  preciseDate: 28,
} as const;

/** The most values in one column. V8's arrays end a little past this. */
export const MAX_COLUMN_LENGTH = 100_000_000;
