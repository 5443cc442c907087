import pLimit from "p-limit";
import { HibanaError } from "../../core/errors.ts";
import { MB } from "../../core/units.ts";
import type { FileOptions } from "../../plan/file-options.ts";
import type { FileScan, FileSplit } from "../../plan/file-scan.ts";
import { REQUESTS_IN_FLIGHT } from "../../storage/in-parallel.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import { knownColumnsOf } from "../csv/known-columns.ts";
import { located } from "./fault-position.ts";
import { FileBytes, HEAD_BYTES } from "./file-bytes.ts";
import type { InputFile } from "./list-inputs.ts";
import { tableRefusal } from "./table-folders.ts";
import { openWhole, type TextSplit } from "./text-layout.ts";

export interface SplitDefaults {
  readonly parallelism: number;
  readonly maxSplitBytes: number;
  /** A shuffle's requests are billed, and grow with the number of its map tasks. */
  readonly billsRequests?: boolean;
}

/** Below this, a task of its own costs more than it saves. */
const SMALLEST_SHARE_BYTES = 4 * MB;
/** Opening a file weighs as much as reading this. */
const OPEN_COST_BYTES = 8 * 1024;
/** A cut closer than this part of a share to a file's edge is not worth its requests. */
const EDGE_PART = 1 / 16;
/** Where requests are billed, splits grow up to this many times the usual size, while they still make these rounds. */
const LARGER_SPLITS = { factor: 2, rounds: 4 };
const MOST_PARTITIONS = 1_000_000;

/** The files lie end to end on one line, which is divided into equal shares: one a partition. */
interface Shares {
  readonly weight: number;
  readonly openCost: number;
  readonly edge: number;
}

/** One array of splits for each partition. Together they cover the files once, in order. */
export async function planSplits(
  store: ObjectStore,
  scan: FileScan,
  files: readonly InputFile[],
  defaults: SplitDefaults,
): Promise<FileSplit[][]> {
  const table = files.find((file) => file.table)?.table;
  const givesFiles = scan.format === "binary" || scan.format === "wholeText";
  if (table && !givesFiles && !scan.options.rawFiles) throw tableRefusal(table);
  const shares = sharesOf(files, scan.options, defaults);
  const limit = pLimit(REQUESTS_IN_FLIGHT);
  const knownColumns = await knownColumnsOf(store, scan, files.map(wholeSplit));
  let lineEnd = 0;
  const placing = files.map(async (file) => {
    const position = lineEnd;
    const weight = file.bytes + shares.openCost;
    lineEnd += weight;
    const whole = { ...wholeSplit(file), ...(knownColumns && { knownColumns }) };
    const cuts = cutsIn(file.bytes, position, shares);
    const splits = cuts.length === 0 ? [whole] : await limit(() => cutFile(store, scan, whole, cuts));
    return splits.map((split) => {
      const middle = position + (weight * (split.start + split.end)) / (2 * file.bytes || 1);
      return { split, share: Math.floor(middle / shares.weight) };
    });
  });
  const placed = await Promise.all(placing).finally(() => limit.clearQueue());

  const partitions: FileSplit[][] = [];
  let currentShare = -1;
  for (const { split, share } of placed.flat()) {
    if (share !== currentShare) partitions.push([]);
    partitions[partitions.length - 1].push(split);
    currentShare = share;
  }
  const planned = spread(partitions, scan.options.minPartitions ?? 1);
  if (scan.format !== "parquet") return planned;
  const { withMergedSchema } = await import("../parquet/merge.ts");
  return withMergedSchema(store, scan.options, planned);
}

function sharesOf(files: readonly InputFile[], options: FileOptions, defaults: SplitDefaults): Shares {
  const { splitBytes, minPartitions = 1 } = options;
  const bytes = files.reduce((sum, file) => sum + file.bytes, 0);
  const withOpenCosts = bytes + files.length * OPEN_COST_BYTES;
  const count = defaultSplitCount(withOpenCosts, defaults);
  // A size or a count that the user asked for is in bytes alone.
  const openCost = splitBytes === undefined && count >= minPartitions ? OPEN_COST_BYTES : 0;
  const total = openCost > 0 ? withOpenCosts : bytes;
  const weight = Math.max(1, Math.min(splitBytes ?? total / count, total / minPartitions));
  if (total / weight > MOST_PARTITIONS) {
    throw new HibanaError("TOO_LARGE", `The input would make over ${MOST_PARTITIONS} partitions. Raise splitBytes.`);
  }
  return { weight, openCost, edge: splitBytes === undefined ? weight * EDGE_PART : 0 };
}

export function defaultSplitCount(total: number, defaults: SplitDefaults): number {
  const { parallelism } = defaults;
  const ofUsualSize = total / defaults.maxSplitBytes;
  const fewestBilled = Math.max(ofUsualSize / LARGER_SPLITS.factor, LARGER_SPLITS.rounds * parallelism);
  const fewest = defaults.billsRequests ? Math.min(ofUsualSize, fewestBilled) : ofUsualSize;
  // Whole rounds, so that no worker idles through the last one.
  const inRounds = Math.ceil(fewest / parallelism) * parallelism;
  return Math.max(1, Math.ceil(fewest), Math.min(inRounds, Math.floor(total / SMALLEST_SHARE_BYTES)));
}

/** The offsets at which shares meet inside a file that starts at `position` on the line. */
function cutsIn(bytes: number, position: number, { weight, openCost, edge }: Shares): number[] {
  const cuts = new Set<number>();
  const fileWeight = bytes + openCost;
  for (let share = Math.floor((position + edge) / weight) + 1; share * weight < position + fileWeight - edge; share++) {
    const offset = Math.round(((share * weight - position) * bytes) / fileWeight);
    if (offset > 0 && offset < bytes) cuts.add(offset);
  }
  return [...cuts];
}

function wholeSplit({ path, url, version, bytes, partitionColumns }: InputFile): FileSplit {
  const split = { path, url, version, fileBytes: bytes, start: 0, end: bytes };
  return partitionColumns.length > 0 ? { ...split, partitionColumns } : split;
}

/** Only a file that is to be cut is looked into, so the driver makes at most one look for each partition. */
async function cutFile(store: ObjectStore, scan: FileScan, whole: FileSplit, cuts: number[]): Promise<FileSplit[]> {
  const file = new FileBytes(store, whole);
  if (scan.format === "parquet") {
    const { rowGroupCuts } = await import("../parquet/footer.ts");
    return cutAt(whole, await rowGroupCuts(file, cuts));
  }
  if (scan.format !== "text" && scan.format !== "csv" && scan.format !== "json") return [whole];
  const { bytes, layout } = await openWhole(scan, file, HEAD_BYTES).catch(async (error) => {
    throw await located(error, scan, file);
  });
  await bytes.close();
  return layout.isSplittable ? cutAt<TextSplit>({ ...whole, layout }, cuts) : [whole];
}

function cutAt<Split extends FileSplit>(whole: Split, cuts: readonly number[]): Split[] {
  return [0, ...cuts].map((start, index) => ({ ...whole, start, end: cuts[index] ?? whole.end }));
}

/** Files that cannot be cut may leave fewer partitions than were asked for. Then packed ones are taken apart. */
function spread(partitions: FileSplit[][], wanted: number): FileSplit[][] {
  let missing = wanted - partitions.length;
  let spare = partitions.reduce((sum, splits) => sum + splits.length - 1, 0);
  return partitions.flatMap((splits) => {
    if (missing <= 0 || splits.length === 1) return [splits];
    const count = Math.min(splits.length, 1 + Math.ceil((missing * (splits.length - 1)) / spare));
    missing -= count - 1;
    spare -= splits.length - 1;
    const startOf = (group: number): number => Math.floor((group * splits.length) / count);
    return Array.from({ length: count }, (_, group) => splits.slice(startOf(group), startOf(group + 1)));
  });
}
