import { HibanaError } from "../../core/errors.ts";
import type { TableContents, TableFile, TablePartition, Windowing } from "../../plan/table.ts";
import type { StateSummary } from "../state-store.ts";

/** The method that keeps a state. */
export type StateKind = "reduceByKey" | "updateStateByKey" | "dropDuplicates" | "reduceByWindow";

/** One version of one state. The stream's log holds it as JSON, so its fields are a stored format. */
export interface NamedState {
  readonly name: string;
  readonly kind: StateKind;
  readonly partitions: readonly TablePartition[];
  /** When it was last updated. This never moves back, even if the clock does. */
  readonly updatedAtMs: number;
  /** The keys that were last touched at or before this time are forgotten. */
  readonly expiredUpToMs?: number;
  readonly windowing?: Windowing;
  /** The latest time seen in a triple. */
  readonly latestMs?: number;
  readonly watermarkMs?: number;
  /** How many passes have ended with an update of its windows. */
  readonly passes?: number;
}

/** All the states of a stream, as one commit has them. */
export interface StateDescription {
  /** The version of this description and of the files that it names. */
  readonly version: number;
  readonly states: readonly NamedState[];
}

export const STATE_VERSION = 1;

export function statesIn(description: StateDescription | undefined, dir: string): readonly NamedState[] {
  if (!description || description.version <= STATE_VERSION) return description?.states ?? [];
  throw new HibanaError(
    "BAD_INPUT",
    `The state of the stream in ${dir} has format version ${description.version}, which is newer than this ` +
      "release reads. Upgrade Hibana.",
  );
}

/** A file that several partitions share is given once. */
export function filesOf(states: readonly Pick<NamedState, "partitions">[]): TableFile[] {
  const files = states.flatMap(({ partitions }) => partitions.flatMap((partition) => partition.files));
  return [...new Map(files.map((file) => [file.name, file])).values()];
}

export function totalOf(partitions: readonly TablePartition[], measure: keyof TableContents): number {
  return partitions.reduce((sum, { contents }) => sum + (contents?.[measure] ?? 0), 0);
}

export function summaryOf(state: NamedState): StateSummary {
  const { name, kind, partitions, watermarkMs, windowing } = state;
  const keys = totalOf(partitions, "keys");
  const bytes = filesOf([state]).reduce((sum, file) => sum + file.bytes, 0);
  const hasOpenWindows = windowing !== undefined && keys > 0;
  return { name, kind, keys, bytes, partitions: partitions.length, watermarkMs, hasOpenWindows };
}
