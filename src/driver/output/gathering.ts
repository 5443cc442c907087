// A task holds back what is too small for a file of its own. A second step then joins those outputs, folder by folder.
// Large outputs never take that step, so no task is given more than a file's worth of other tasks' records.
import { randomUUID } from "node:crypto";
import { encodeBlocks } from "../../codec/block-stream.ts";
import { inBatches } from "../../core/batches.ts";
import { MB } from "../../core/units.ts";
import { writeGatheredFiles } from "../../formats/write/gathered-files.ts";
import { items } from "../../operators/sources.ts";
import { lineageOf } from "../../plan/lineage.ts";
import type { LogicalNode } from "../../plan/logical-node.ts";
import { isAutomatic } from "../../plan/partitioning.ts";
import { partitionCount } from "../../plan/physical-node.ts";
import type { GatheredFile, Gathering, HeldOutput, WrittenFile, WrittenPart } from "../../plan/save.ts";
import type { Backend } from "../backend.ts";
import { folderOfPath } from "../commit/output-names.ts";
import type { Job } from "../job.ts";
import type { SaveSettings } from "./save-options.ts";
import { lacksColumns, type WrittenParts } from "./settle-drafts.ts";

const DEFAULT_TARGET_BYTES = 32 * MB;
/** By default, only outputs that are far too small are gathered, since the second step takes time. */
const DEFAULT_SMALL_BYTES = 2 * MB;
/** A task holds this much for each of several folders. */
const LARGEST_SMALL_BYTES = 32 * MB;
/** The driver writes this much itself, in less time than a stage takes to start. */
const DRIVER_BYTES = 256 * 1024;
const DRIVER_FILES = 16;
/** In sharing out the work, each request counts as this many bytes. */
const REQUEST_BYTES = 64 * 1024;

/** Gives nothing for a save that writes one file for each partition. */
export async function gatheringFor(
  job: Job,
  node: LogicalNode,
  { append, partitionBy, targetFileBytes }: SaveSettings,
  { keys }: Backend,
): Promise<Gathering | undefined> {
  const isWanted = append || partitionBy.length > 0 || !hasChosenPartitions(node);
  if (targetFileBytes === undefined ? !isWanted : targetFileBytes === 0 && !append) return undefined;
  const smallBytes = targetFileBytes === undefined ? DEFAULT_SMALL_BYTES : targetFileBytes / 2;
  const isAlone = partitionCount(await job.plan(node)) === 1;
  return {
    scratchFolder: keys.shared("gathering", randomUUID()),
    smallBytes: isAlone ? 0 : Math.min(smallBytes, LARGEST_SMALL_BYTES),
  };
}

/** Writes the files for the outputs that the save's tasks held back. `folder` is where the driver would write them. */
export async function gather(
  job: Job,
  { parts, spec }: WrittenParts,
  { folder, settings, backend }: { folder: string; settings: SaveSettings; backend: Backend },
): Promise<WrittenFile[]> {
  if (spec.gathering === undefined || lacksColumns(spec)) return [];
  const { store, platform } = backend;
  const targetBytes = settings.targetFileBytes ?? DEFAULT_TARGET_BYTES;
  const files = planFiles(parts, targetBytes);
  // A save of no records still shows its columns, in one empty file.
  if (!settings.append && settings.partitionBy.length === 0 && parts.every(({ records }) => records === 0)) {
    files.push({ folder: "", partition: 0, piece: 0, outputs: [] });
  }
  const outputs = files.flatMap((file) => file.outputs);
  const isInline = outputs.every(({ content }) => content instanceof Uint8Array);
  if (isInline && files.length <= DRIVER_FILES && bytesOf(outputs) <= DRIVER_BYTES) {
    const context = { store, classes: job.classes, signal: job.signal };
    return writeGatheredFiles({ ...spec, folder, isRelayed: false }, "driver", inBatches(files), context);
  }
  const slices = shareOut(files, targetBytes, platform.parallelism).map((share) => encodeBlocks(share, job.classes));
  const stage = job.stage(
    await job.plan(items(job.builder, slices)),
    { type: "gatherParts", spec },
    "gather small outputs",
  );
  const written = (await job.results<WrittenFile>(stage)).flat();
  // What a failure leaves there goes with the context's other scratch data.
  if (!isInline) await store.deleteFolder(spec.gathering.scratchFolder);
  return written;
}

/** Joins only neighbours, and names each file after its first output, so that names still sort as the records do. */
export function planFiles(parts: readonly WrittenPart[], targetBytes: number): GatheredFile[] {
  const files: GatheredFile[] = [];
  const filling = new Map<string, { outputs: HeldOutput[]; bytes: number }>();
  for (const part of parts) {
    for (const { path } of part.files) filling.delete(folderOfPath(path));
    for (const output of part.held) {
      const { folder, partition, piece, bytes } = output;
      let file = filling.get(folder);
      if (file === undefined || file.bytes + bytes > targetBytes) {
        file = { outputs: [], bytes: 0 };
        filling.set(folder, file);
        files.push({ folder, partition, piece, outputs: file.outputs });
      }
      file.outputs.push(output);
      file.bytes += bytes;
    }
  }
  return files;
}

/** Gives each task's files. */
function shareOut(files: readonly GatheredFile[], targetBytes: number, parallelism: number): GatheredFile[][] {
  const workOf = ({ outputs }: GatheredFile): number => bytesOf(outputs) + (outputs.length + 3) * REQUEST_BYTES;
  const totalWork = files.reduce((sum, file) => sum + workOf(file), 0);
  const workPerTask = Math.max(4 * MB, Math.min(targetBytes, totalWork / parallelism));
  const shares: GatheredFile[][] = [];
  let work = Number.POSITIVE_INFINITY;
  for (const file of files) {
    if (work >= workPerTask) {
      shares.push([]);
      work = 0;
    }
    shares[shares.length - 1].push(file);
    work += workOf(file);
  }
  return shares;
}

function bytesOf(outputs: readonly HeldOutput[]): number {
  return outputs.reduce((sum, { bytes }) => sum + bytes, 0);
}

/** Whether the program has had a say in the number of partitions, and so may count on a file for each. */
function hasChosenPartitions(root: LogicalNode): boolean {
  const sinceShuffle = lineageOf(root, (node) => (node.operation.kind === "exchange" ? [] : node.inputs));
  return sinceShuffle.some(({ operation, partitioning }) => {
    const declared = partitioning?.kind === "tentative" ? partitioning.partitioning : partitioning;
    if (declared !== undefined && !isAutomatic(declared)) return true;
    if (operation.kind === "exchange") return declared === undefined;
    if (operation.kind !== "source") return operation.type === "coalesce";
    if (operation.type !== "files") return true;
    const { minPartitions, splitBytes } = operation.scan.options;
    return minPartitions !== undefined || splitBytes !== undefined;
  });
}
