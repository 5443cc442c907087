import { HibanaError } from "../../core/errors.ts";
import type { FileScan, FileSplit } from "../../plan/file-scan.ts";
import { endsInQuotes } from "./csv-parser.ts";
import { located } from "./fault-position.ts";
import { FileBytes } from "./file-bytes.ts";
import { lineBlocks } from "./line-blocks.ts";
import type { ReadContext } from "./read-splits.ts";
import { decoderFor } from "./text-decoding.ts";
import { openSplit, type TextSplit } from "./text-layout.ts";

// Whether a CSV split starts inside a quoted cell depends on everything before it. So workers first find how each
// split ends for either way that it may start, and the driver chains the answers from the top of the file.

/** Whether a split ends inside quotes, if it starts outside them and if it starts inside. */
type Probe = readonly [fromOutside: boolean, fromInside: boolean];

const QUOTE = 0x22;

function isFollowed(split: TextSplit): boolean {
  return split.layout?.csv !== undefined && split.end < split.fileBytes;
}

export function needsProbe(scan: FileScan, splits: readonly FileSplit[]): boolean {
  return scan.format === "csv" && splits.some(isFollowed);
}

/** On a worker. The result is plain data for `applyProbes`. */
export async function probeSplits(
  scan: FileScan,
  splits: readonly FileSplit[],
  context: ReadContext,
): Promise<unknown> {
  const probes: (Probe | null)[] = [];
  for (const split of splits) {
    const file = new FileBytes(context.store, split, context.signal);
    try {
      probes.push(isFollowed(split) ? await probe(scan, split, file) : null);
    } catch (error) {
      throw await located(error, scan, file);
    }
  }
  return probes;
}

async function probe(scan: FileScan, split: TextSplit, file: FileBytes): Promise<Probe> {
  const { bytes, layout, range } = await openSplit(scan, split, file);
  const decoder = decoderFor(layout.encoding, scan.options);
  let [fromOutside, fromInside] = [false, true];
  for await (const block of lineBlocks(bytes, range)) {
    if (!layout.csv || !block.bytes.includes(QUOTE)) continue;
    const text = decoder.decode(block.bytes);
    const haveMet = fromOutside === fromInside;
    fromOutside = endsInQuotes(text, fromOutside, layout.csv.syntax);
    fromInside = haveMet ? fromOutside : endsInQuotes(text, fromInside, layout.csv.syntax);
  }
  return [fromOutside, fromInside];
}

/** On the driver, with the results of `probeSplits` by partition. */
export function applyProbes(
  scan: FileScan,
  partitions: FileSplit[][],
  probes: ReadonlyMap<number, unknown>,
): FileSplit[][] {
  if (scan.format !== "csv") return partitions;
  let inQuotes = false;
  return partitions.map((splits, partition) =>
    splits.map((split, index): TextSplit => {
      const startsInQuotes = split.start > 0 && inQuotes;
      if (isFollowed(split)) {
        const found = (probes.get(partition) as Probe[] | undefined)?.[index];
        if (!found) throw new HibanaError("BAD_ARGUMENT", `Partition ${partition} of ${split.path} was not probed.`);
        inQuotes = found[startsInQuotes ? 1 : 0];
      }
      return split.start > 0 ? { ...split, startsInQuotes } : split;
    }),
  );
}
