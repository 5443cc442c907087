import type { LeafType, ScalarType } from "../../plan/save.ts";

/** What the name of each type means in one format. A type that the format cannot hold is undefined. */
export type ScalarTypes = Readonly<Record<ScalarType, LeafType | undefined>>;

/** What each name of a type means in Parquet. */
export const SCALAR_TYPES: Readonly<Record<ScalarType, LeafType>> = {
  string: { kind: "string" },
  number: { kind: "number", bits: 64 },
  integer: { kind: "integer", bits: 32, isSigned: true },
  bigint: { kind: "bigint", bits: 64, isSigned: true },
  boolean: { kind: "boolean" },
  day: { kind: "day" },
  date: { kind: "timestamp", unit: "ms", isUtc: true },
  "timestamp(us)": { kind: "timestamp", unit: "us", isUtc: true },
  "timestamp(ns)": { kind: "timestamp", unit: "ns", isUtc: true },
  bytes: { kind: "bytes" },
};

/** Text holds integers of any size and dates with any digits, but no bytes. */
export const TEXT_SCALAR_TYPES: ScalarTypes = {
  ...SCALAR_TYPES,
  integer: { kind: "integer", isSigned: true },
  bigint: { kind: "bigint", isSigned: true },
  date: { kind: "timestamp", isUtc: true },
  "timestamp(ns)": { kind: "timestamp", isUtc: true },
  bytes: undefined,
};
