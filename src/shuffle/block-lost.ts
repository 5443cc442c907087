import { HibanaError, messageOf } from "../core/errors.ts";

/** Map outputs that a reduce task needs are missing, short or damaged. Running those map tasks again cures it. */
export class ShuffleBlockLost extends HibanaError {
  override readonly name: string = "ShuffleBlockLost";
  /** Every one that is known to be lost, in ascending order. */
  readonly maps: number[];

  constructor(maps: Iterable<number>, cause?: unknown) {
    const sorted = [...new Set(maps)].sort((a, b) => a - b);
    const others = sorted.length > 1 ? ` and of ${sorted.length - 1} more` : "";
    const reason = cause === undefined ? "" : ` ${messageOf(cause)}`;
    super("NOT_FOUND", `The shuffle output of map task ${sorted[0]}${others} must be computed again.${reason}`, {
      cause,
    });
    this.maps = sorted;
  }
}
