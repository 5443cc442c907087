import pLimit from "p-limit";
import { HibanaError } from "../../core/errors.ts";
import { MB } from "../../core/units.ts";
import type { FileOptions } from "../../plan/file-options.ts";
import type { FileScan, FileSplit } from "../../plan/file-scan.ts";
import { REQUESTS_IN_FLIGHT } from "../../storage/in-parallel.ts";
import type { SourceFiles } from "../file-format.ts";
import { formatOf } from "../formats.ts";
import type { Uncommitted } from "./databricks-commits.ts";
import { FileBytes } from "./file-bytes.ts";
import { badInput } from "./input-errors.ts";
import { refuseLinkedTwins } from "./linked-files.ts";
import { type InputFile, wholeSplit } from "./list-inputs.ts";
import { tableRefusal } from "./table-folders.ts";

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
const HALF_COPIED_ADVICE =
  "programs name a file so while they are still writing it. Wait for that, or leave it out with a glob such as " +
  "*.csv. If it is whole, rename it or set rawFiles: true.";
const UNCOMMITTED_CAUSES: Record<Uncommitted, string> = {
  unfinished:
    "the Databricks job that wrote it has not committed, so its rows may be incomplete or doubled. Wait for that job, if it still runs.",
  abandoned: "its Databricks job committed without it, as after a task's retry, so its rows may be doubled.",
  replaced: "a later Databricks job replaced it, as a _committed file beside it says, so its rows are out of date.",
};
const UNCOMMITTED_ADVICE =
  "Remove such files with VACUUM, or pass the paths of the others. To read every file as it is, set rawFiles: true.";

/** The files lie end to end on one line, which is divided into equal shares: one a partition. */
interface Shares {
  readonly weight: number;
  readonly openCost: number;
  readonly edge: number;
}

/** One array of splits for each partition. Together they cover the files once, in order. */
export async function planSplits(
  scan: FileScan,
  files: readonly InputFile[],
  source: SourceFiles,
  defaults: SplitDefaults,
): Promise<FileSplit[][]> {
  const { givesWholeFiles, prepare, cut } = formatOf(scan);
  const table = files.find((file) => file.table)?.table;
  if (table && !givesWholeFiles && !scan.options.rawFiles) throw tableRefusal(table);
  const doubted = files.find((file) => file.mayBeHalfCopied);
  if (doubted && !scan.options.rawFiles) throw badInput(doubted.path, HALF_COPIED_ADVICE);
  for (const { path, uncommitted } of scan.options.rawFiles ? [] : files) {
    if (uncommitted) throw badInput(path, `${UNCOMMITTED_CAUSES[uncommitted]} ${UNCOMMITTED_ADVICE}`);
  }
  if (!givesWholeFiles && !scan.options.rawFiles) await refuseLinkedTwins(files);
  const shares = sharesOf(files, scan.options, defaults);
  const limit = pLimit(REQUESTS_IN_FLIGHT);
  const wholeFiles = files.map(wholeSplit);
  let lineEnd = 0;
  const placing = ((await prepare?.(scan, wholeFiles, source)) ?? wholeFiles).map(async (whole) => {
    const position = lineEnd;
    const weight = whole.fileBytes + shares.openCost;
    lineEnd += weight;
    const offsets = cutsIn(whole.fileBytes, position, shares);
    // Only a file that is to be cut is looked into, so the driver makes at most one look for each partition.
    const isCut = cut !== undefined && offsets.length > 0;
    const splits = isCut ? await limit(cut, scan, whole, new FileBytes(source.store, whole), offsets) : [whole];
    return splits.map((split) => {
      const middle = position + (weight * (split.start + split.end)) / (2 * whole.fileBytes || 1);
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
  return spread(partitions, scan.options.minPartitions ?? 1);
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
