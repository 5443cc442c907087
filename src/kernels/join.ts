import type { Batch, Batches, LazyBatches, Pair } from "../core/batches.ts";
import { NO_INTS, withRoomFor } from "./growing-ints.ts";
import { ALL_BITS, HashSpill, type SpilledPart } from "./hash-spill.ts";
import { type JoinRoles, JoinTable } from "./join-table.ts";
import type { KernelContext } from "./kernel-context.ts";
import { columnsOf } from "./pair-check.ts";

export type JoinType = "inner" | "left" | "right" | "full" | "anti";

export interface JoinOptions {
  /** `"anti"` gives the left pairs that have no match. The others give `[key, [left, right]]`. */
  readonly type: JoinType;
  /** The side to read first and hold in a table: the smaller. */
  readonly build: "left" | "right";
}

const LEFT = 0;
const RIGHT = 1;

/** A hash join. When the held side does not fit, both sides are split by hash and joined part by part. */
export function join(
  left: LazyBatches,
  right: LazyBatches,
  options: JoinOptions,
  context: KernelContext,
): Batches<Pair> {
  return hashJoin([left, right], options.type, options.build === "left" ? LEFT : RIGHT, ALL_BITS, context);
}

async function* hashJoin(
  sides: readonly LazyBatches[],
  type: JoinType,
  heldSide: number,
  varyingBits: number,
  context: KernelContext,
): AsyncGenerator<Batch<Pair>> {
  const streamedSide = 1 - heldSide;
  const lease = context.memory.lease();
  const table = new JoinTable(rolesOf(type, heldSide), context.memory.limitBytes);
  let spill: HashSpill | undefined;
  try {
    for await (const batch of sides[heldSide]) {
      context.signal.throwIfAborted();
      const pairs = columnsOf(batch);
      let next = 0;
      if (spill === undefined) {
        const limitBytes = lease.allowanceBytes();
        next = table.add(pairs, 0, limitBytes);
        lease.usedBytes = table.bytes;
        if (next === pairs.length && table.bytes <= limitBytes) continue;
        spill = new HashSpill(sides.length, varyingBits, context);
        await moveContents(table, heldSide, spill);
        table.clear();
        lease.release();
      }
      await spill.write(heldSide, pairs, next);
    }
    for await (const batch of sides[streamedSide]) {
      context.signal.throwIfAborted();
      if (spill === undefined) yield* table.probe(columnsOf(batch));
      else await spill.write(streamedSide, columnsOf(batch));
    }
    if (spill === undefined) return yield* table.unmatched();
    for (const part of await spill.parts()) {
      // Holding the smaller side of each part lets a key that is hot on the other side stream by.
      const smaller = part.bytes[streamedSide] < part.bytes[heldSide] ? streamedSide : heldSide;
      yield* part.varyingBits !== 0
        ? hashJoin([part.read(LEFT), part.read(RIGHT)], type, smaller, part.varyingBits, context)
        : joinInRounds(part, type, type === "anti" ? RIGHT : smaller, context);
    }
  } finally {
    table.clear();
    lease.release();
    await spill?.dispose();
  }
}

async function moveContents(table: JoinTable, side: number, spill: HashSpill): Promise<void> {
  for (const batch of table.contents()) await spill.write(side, columnsOf(batch));
}

/** Joins a part that cannot be split. It holds as much of one side as fits, and reads the other again for each tableful. */
async function* joinInRounds(
  part: SpilledPart,
  type: JoinType,
  heldSide: number,
  context: KernelContext,
): AsyncGenerator<Batch<Pair>> {
  const roles = rolesOf(type, heldSide);
  const streamed = (): Batches => part.read(1 - heldSide);
  // One bit for each streamed pair: it is unmatched only if no round matches it.
  let matchedBits = NO_INTS;
  for await (const table of tablefuls(part.read(heldSide), { ...roles, givesUnmatchedStreamed: false }, context)) {
    let position = 0;
    for await (const batch of streamed()) {
      const pairs = columnsOf(batch);
      if (roles.givesUnmatchedStreamed) {
        matchedBits = withRoomFor(matchedBits, Math.floor((position + batch.length) / 32));
        for (const isMatched of table.matchesOf(pairs)) {
          if (isMatched) matchedBits[Math.floor(position / 32)] |= 1 << position;
          position++;
        }
      }
      yield* table.probe(pairs);
    }
    yield* table.unmatched();
  }
  if (!roles.givesUnmatchedStreamed) return;
  const emptyTable = new JoinTable(roles, 0);
  let position = 0;
  for await (const batch of streamed()) {
    const unmatched = batch.filter(() => (matchedBits[Math.floor(position / 32)] & (1 << position++)) === 0);
    yield* emptyTable.probe(columnsOf(unmatched));
  }
}

async function* tablefuls(input: Batches, roles: JoinRoles, context: KernelContext): AsyncGenerator<JoinTable> {
  const lease = context.memory.lease();
  try {
    const table = new JoinTable(roles, context.memory.limitBytes);
    for await (const batch of input) {
      const pairs = columnsOf(batch);
      for (let next = 0; next < pairs.length; ) {
        const limitBytes = lease.allowanceBytes();
        next = table.add(pairs, next, limitBytes);
        lease.usedBytes = table.bytes;
        if (table.bytes <= limitBytes) continue;
        yield table;
        table.clear();
      }
    }
    yield table;
  } finally {
    lease.release();
  }
}

function rolesOf(type: JoinType, heldSide: number): JoinRoles {
  const givesUnmatched = [type === "left" || type === "full" || type === "anti", type === "right" || type === "full"];
  return {
    heldIsLeft: heldSide === LEFT,
    givesMatches: type !== "anti",
    givesUnmatchedHeld: givesUnmatched[heldSide],
    givesUnmatchedStreamed: givesUnmatched[1 - heldSide],
  };
}
