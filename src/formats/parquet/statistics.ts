import { HibanaError } from "../../core/errors.ts";
import type { ColumnBounds, KnownOfRows } from "../../plan/row-condition.ts";
import { viewOf } from "./bit-packing.ts";
import { StoredValues, widthOf } from "./encodings.ts";
import type { Footer } from "./footer.ts";
import { bufferOf } from "./page-bytes.ts";
import type { Leaf, Projection, Shape } from "./projection.ts";
import type { RowGroup, Statistics } from "./row-groups.ts";
import { START_OF_1900_MS, type ValueSource } from "./times.ts";

type Bound = NonNullable<ColumnBounds["min"]>;
type Range = Pick<ColumnBounds, "min" | "max">;

const ALL_NULL: ColumnBounds = { mayBeNull: true, mayBeNaN: false, isAllNull: true };
const TEXT_ANNOTATIONS = ["STRING", "UTF8", "ENUM"];
/** These compare a decimal's bytes wrongly (PARQUET-1655), or give no bounds of the newer kind. */
const FAULTY_FOR_DECIMALS = /^parquet-cpp(?!-arrow)|^parquet-cpp-arrow version [0-3]\.|^parquet-mr version 1\.\d\./;

/** The stored bytes of a least and a greatest value. */
export type Extremes = Pick<Statistics, "min" | "max">;

/** What the footer proves of a row group's records. `extremesOf` may narrow that to some of its rows. */
export function knownOfRows(
  group: RowGroup,
  footer: Footer,
  { record, source }: Projection,
  extremesOf?: (leaf: Leaf) => Extremes | undefined,
): KnownOfRows {
  const folders = [...record.fields].flatMap(([name, shape]) =>
    shape.kind === "folder" ? [[name, shape.value] as const] : [],
  );
  return {
    folderValues: new Map(folders),
    boundsOf(path) {
      let shape: Shape | undefined = record;
      let hasOptionalParent = false;
      for (const name of path) {
        hasOptionalParent ||= shape?.kind === "optional";
        const parent = withoutOptional(shape);
        shape = parent?.kind === "struct" ? parent.fields.get(name) : undefined;
      }
      const content = withoutOptional(shape);
      if (content?.kind === "null") return ALL_NULL;
      if (content?.kind !== "leaf") return undefined;
      const bounds = leafBounds(content.leaf, group, footer, source, extremesOf?.(content.leaf));
      // Some writers leave null parents out of their count of nulls.
      return bounds && hasOptionalParent ? { ...bounds, mayBeNull: true } : bounds;
    },
  };
}

/** Orders plain integers as signed. There must be at least one. */
export function integerExtremes(bytes: Buffer, width: number): Extremes {
  const view = viewOf(bytes);
  const isLess = (a: number, b: number): boolean => {
    const highA = view.getInt32(a + width - 4, true);
    const highB = view.getInt32(b + width - 4, true);
    return highA === highB ? view.getUint32(a, true) < view.getUint32(b, true) : highA < highB;
  };
  let least = 0;
  let greatest = 0;
  for (let at = width; at + width <= bytes.length; at += width) {
    if (isLess(greatest, at)) greatest = at;
    else if (isLess(at, least)) least = at;
  }
  return { min: bytes.subarray(least, least + width), max: bytes.subarray(greatest, greatest + width) };
}

function withoutOptional(shape: Shape | undefined): Shape | undefined {
  return shape?.kind === "optional" ? shape.content : shape;
}

function leafBounds(
  leaf: Leaf,
  group: RowGroup,
  footer: Footer,
  source: ValueSource,
  extremes: Extremes | undefined,
): ColumnBounds | undefined {
  const statistics = group.chunks[leaf.column]?.statistics;
  // A JSON column may hold a null, or any other value, that Parquet does not see.
  if (!statistics || ["JSON", "Buffer", "interval"].includes(leaf.values.type)) return undefined;
  const isOptional = leaf.levels.definition > 0;
  if (statistics.nulls === group.rows) return isOptional && !statistics.min && !statistics.max ? ALL_NULL : undefined;
  const { type, logical_type: logical } = leaf.element;
  return {
    ...rangeOf(leaf, { ...statistics, ...extremes }, footer, source),
    mayBeNull: isOptional && statistics.nulls !== 0,
    mayBeNaN: type === "FLOAT" || type === "DOUBLE" || logical?.type === "FLOAT16",
    isAllNull: false,
  };
}

function rangeOf(leaf: Leaf, statistics: Statistics, footer: Footer, source: ValueSource): Range {
  const { min, max, isLegacy } = statistics;
  if (!(min instanceof Uint8Array && max instanceof Uint8Array)) return {};
  const { type, logical_type: logical, converted_type: converted } = leaf.element;
  const annotation = logical?.type ?? converted ?? "";
  const hasTypeOrder = !isLegacy && footer.hasTypeOrder[leaf.column] === true;
  if (TEXT_ANNOTATIONS.includes(annotation)) {
    return hasTypeOrder && Buffer.compare(min, max) <= 0 ? textRange(min, max, statistics.isMaxExact, source) : {};
  }
  // A date, a decimal or a UUID does not sort as its text does.
  if (leaf.values.type === "string") return {};
  switch (type) {
    case "BOOLEAN":
    case "INT32":
    case "INT64":
      // If a writer took unsigned values for signed ones, either the order is the same or the bounds are reversed.
      return convertedRange(leaf, min, max, source);
    case "FLOAT":
    case "DOUBLE":
      // Old writers let a NaN hide the values around it.
      return isLegacy ? {} : convertedRange(leaf, min, max, source);
    case "FIXED_LEN_BYTE_ARRAY": {
      const isSound = annotation === "DECIMAL" && hasTypeOrder && !FAULTY_FOR_DECIMALS.test(footer.createdBy);
      return isSound ? convertedRange(leaf, min, max, source) : {};
    }
    default:
      return {};
  }
}

function convertedRange(leaf: Leaf, least: Uint8Array, greatest: Uint8Array, { calendars }: ValueSource): Range {
  const [min, max] = [boundOf(leaf, least), boundOf(leaf, greatest)];
  // This also fails for NaN.
  if (min === undefined || max === undefined || !(min <= max)) return {};
  // Converting from the Julian calendar does not keep times in order.
  const isGregorian = calendars.date === "gregorian" && calendars.timestamp === "gregorian";
  return min instanceof Date && !isGregorian && min.getTime() < START_OF_1900_MS ? {} : { min, max };
}

function boundOf({ element, values }: Leaf, bytes: Uint8Array): Bound | undefined {
  if (element.type === "BOOLEAN") return bytes.length === 1 ? bytes[0] !== 0 : undefined;
  if (bytes.length !== widthOf(element)) return undefined;
  try {
    return values.valueAt(new StoredValues(1, bytes, Int32Array.of(0), Int32Array.of(bytes.length)), 0) as Bound;
  } catch (error) {
    if (error instanceof HibanaError) return undefined;
    throw error;
  }
}

/**
 * Parquet orders text by UTF-8 bytes, and JavaScript by UTF-16 code units. The two agree in any comparison with text
 * that has nothing from U+D800 up, so each bound is cut there. Where invalid bytes are replaced, only ASCII is safe.
 */
function textRange(least: Uint8Array, greatest: Uint8Array, isMaxExact: boolean, { options }: ValueSource): Range {
  const unsafeTail = options.onInvalidBytes === "replace" ? /[\u0080-\uffff].*/s : /[\ud800-\uffff].*/s;
  const min = bufferOf(least).toString().replace(unsafeTail, "");
  const text = bufferOf(greatest).toString();
  const prefix = text.replace(unsafeTail, "");
  if (isMaxExact && prefix === text) return { min, max: text };
  if (prefix === "") return { min };
  // A writer may have cut the greatest value short, so the bound lies above all text that starts as it does.
  return { min, max: prefix.slice(0, -1) + String.fromCharCode(prefix.charCodeAt(prefix.length - 1) + 1) };
}
