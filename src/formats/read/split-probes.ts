import type { FileScan, FileSplit } from "../../plan/file-scan.ts";
import type { ReadContext } from "./read-splits.ts";

export function needsProbe(scan: FileScan, splits: readonly FileSplit[]): boolean {
  return scan.format === "csv" && splits.some((split) => split.end < split.fileBytes);
}

export async function probeSplits(
  _scan: FileScan,
  splits: readonly FileSplit[],
  _context: ReadContext,
): Promise<unknown> {
  return splits.map(() => null);
}

export function applyProbes(
  _scan: FileScan,
  partitions: FileSplit[][],
  _probes: ReadonlyMap<number, unknown>,
): FileSplit[][] {
  return partitions;
}
