import { HibanaError } from "../../core/errors.ts";
import { MB } from "../../core/units.ts";
import type { FileScan, FileSplit } from "../../plan/file-scan.ts";
import type { ReadContext, SplitProbes } from "../file-format.ts";
import { FileBytes } from "../read/file-bytes.ts";
import { lineBlocks } from "../read/line-blocks.ts";
import { located } from "../read/line-format.ts";
import { decoderFor } from "../read/text-decoding.ts";
import { type LayoutRules, openSplit, type TextLayout, type TextSplit } from "../read/text-layout.ts";
import { type CsvDialect, detectCsvLayout } from "./dialect.ts";
import { type LineState, stateAfter } from "./parser.ts";

export interface CsvFileLayout extends TextLayout {
  readonly csv: CsvDialect;
}

export interface ProbedSplit extends TextSplit<CsvFileLayout> {
  /** The state in which the split starts, if it is not a file's first. */
  readonly lineState?: LineState;
}

export const CSV_LAYOUT: LayoutRules<CsvFileLayout> = {
  layoutOf: async (layout, content, { options }, file) => ({
    ...layout,
    ...(await detectCsvLayout(content, options, file)),
  }),
};

/**
 * Whether a CSV split starts inside a cell depends on everything before it. So workers first find how each split ends
 * for each way that it may start, and the driver chains the answers from the top of the file.
 */
export const CSV_PROBES: SplitProbes = {
  areNeeded: (splits) => splits.some(isFollowed),
  run: probeSplits,
  apply: applyProbes,
};

/** The state in which a split ends, for each state in which it may start. */
type Probe = Partial<Record<LineState, LineState>>;

/** The lengths of a split's end that are tried, each only if the split is several times as long. */
const TAIL_BYTES = [64 * 1024, MB];
const LEAST_SAVING = 4;

/** The states in which a line of the split's file can start. */
function statesOf({ layout }: ProbedSplit): LineState[] {
  const syntax = layout?.csv.syntax;
  const states: LineState[] = ["between"];
  if (syntax && syntax.quote !== false && syntax.multiLine) states.push("quoted");
  if (syntax?.escapes === "everywhere") states.push("escaped");
  return states;
}

function isFollowed(split: ProbedSplit): boolean {
  return statesOf(split).length > 1 && split.end < split.fileBytes;
}

async function probeSplits(scan: FileScan, splits: readonly FileSplit[], context: ReadContext): Promise<unknown> {
  const probes: (Probe | null)[] = [];
  for (const split of splits) {
    const file = new FileBytes(context.store, split, context.signal, (bytes) => context.count("bytesRead", bytes));
    try {
      probes.push(isFollowed(split) ? await probe(scan, split, file) : null);
    } catch (error) {
      throw await located(error, scan, file);
    }
  }
  return probes;
}

/** If a split's last lines end in one state however they start, nothing before them matters, and it is not read. */
async function probe(scan: FileScan, split: ProbedSplit, file: FileBytes): Promise<Probe> {
  for (const tailBytes of TAIL_BYTES.filter((bytes) => bytes * LEAST_SAVING < split.end - split.start)) {
    const tail = await probeLines(scan, { ...split, start: split.end - tailBytes }, file);
    if (new Set(Object.values(tail)).size === 1) return tail;
  }
  return probeLines(scan, split, file);
}

async function probeLines(scan: FileScan, split: ProbedSplit, file: FileBytes): Promise<Probe> {
  const { bytes, layout, range } = await openSplit(CSV_LAYOUT, scan, split, file);
  const decoder = decoderFor(layout.encoding, scan.options);
  const { syntax } = layout.csv;
  // Where only quotes change the state, a block without one need not be decoded.
  const quote = syntax.escapes !== "everywhere" && syntax.quote && syntax.quote < "\x80" ? syntax.quote : undefined;
  const starts = statesOf(split);
  let states = starts;
  for await (const block of lineBlocks(bytes, range)) {
    if (quote !== undefined && !block.bytes.includes(quote.charCodeAt(0))) continue;
    const text = decoder.decode(block.bytes);
    const next = new Map(Array.from(new Set(states), (state) => [state, stateAfter(text, state, syntax)]));
    states = states.map((state) => next.get(state) as LineState);
  }
  return Object.fromEntries(starts.map((start, index) => [start, states[index]]));
}

function applyProbes(partitions: FileSplit[][], probes: ReadonlyMap<number, unknown>): FileSplit[][] {
  let next: LineState = "between";
  return partitions.map((splits, partition) =>
    splits.map((split, index): ProbedSplit => {
      const lineState = split.start > 0 ? next : "between";
      next = "between";
      if (isFollowed(split)) {
        const found = (probes.get(partition) as Probe[] | undefined)?.[index]?.[lineState];
        if (!found) throw new HibanaError("BAD_ARGUMENT", `Partition ${partition} of ${split.path} was not probed.`);
        next = found;
      }
      return split.start > 0 ? { ...split, lineState } : split;
    }),
  );
}
