import { encodeValue } from "../codec/value.ts";
import type { ClassRegistry } from "../core/class-registry.ts";
import { sequence } from "../core/sequence.ts";
import type { Decisions, JoinStrategy, ShuffleLevel } from "../plan/decisions.ts";
import type { LogicalNode } from "../plan/logical-node.ts";
import type { Exchange, JoinType, Rereading } from "../plan/operation.ts";
import {
  isAutomaticHash,
  isOpen,
  type Partitioning,
  type RangePartitioning,
  samePartitioning,
  withBounds,
  withCount,
} from "../plan/partitioning.ts";
import { type PhysicalNode, partitionCount } from "../plan/physical-node.ts";
import { withoutRuledOutFolders } from "./folder-pruning.ts";
import { varyingForksBehind } from "./forks.ts";
import {
  broadcastLevels,
  isOwnMove,
  isOwnMoveByHash,
  isWorthBroadcasting,
  positionOf,
  sideToMeasure,
  smallerSide,
  unmoved,
} from "./join-strategy.ts";
import { inputsToLower, lower, shuffled } from "./lower.ts";
import { boundsWithRoomFor, rangeBounds } from "./range-bounds.ts";
import {
  EVERYTHING,
  fieldsOf,
  type Requirement,
  type Requirements,
  requirementsBehind,
  seesPartitions,
} from "./requirements.ts";
import { storageForRereading, withFixedRecords } from "./rereading.ts";
import {
  chooseLevels,
  earlyShuffle,
  type FixedRouting,
  hashPartitionsFor,
  partitionsFor,
  type ShuffleEconomy,
} from "./shuffles.ts";
import { likelyBytes, volumeOfWholeRecords } from "./sizes.ts";
import type { KeySample, ShuffleMeasurement, Statistics } from "./statistics.ts";

export interface PlannerSettings {
  readonly economy: ShuffleEconomy;
  /** A sort's bounds are keys, which may be instances of the user's classes. */
  readonly classes: ClassRegistry;
}

/** Through these an action opens and writes checkpoints as its plan takes shape. Both may add to the decisions. */
export interface PlanningHooks {
  beforePlanning(node: LogicalNode): Promise<void>;
  afterPlanning(node: LogicalNode, planned: PhysicalNode): Promise<void>;
}

/**
 * Makes the physical plan of one action, from the sources up. For each node it decides what is still open, and then
 * lowers it. All that it learns comes from its `Statistics`, and all that it changes is its `Decisions`.
 * It visits each node once, and plans branches at the same time.
 */
export class Planner {
  readonly #decisions: Decisions;
  readonly #statistics: Statistics;
  readonly #settings: PlannerSettings;
  readonly #hooks?: PlanningHooks;
  readonly #planned = new WeakMap<LogicalNode, Promise<PhysicalNode>>();
  #requirements: Requirements = new Map();
  #forks: ReadonlySet<LogicalNode> = new Set();

  constructor(decisions: Decisions, statistics: Statistics, settings: PlannerSettings, hooks?: PlanningHooks) {
    this.#decisions = decisions;
    this.#statistics = statistics;
    this.#settings = settings;
    this.#hooks = hooks;
  }

  /** The plan of an action that asks this of `root`. A planner makes one such plan. */
  async planAction(root: LogicalNode, requirement: Requirement): Promise<PhysicalNode> {
    this.#forks = varyingForksBehind(root, this.#decisions);
    this.#requirements = requirementsBehind(root, requirement, this.#decisions, this.#forks);
    return this.plan(requirement.seesPartitions ? root : await this.#pruned(root));
  }

  /** The physical node for a node in that plan. */
  plan(node: LogicalNode): Promise<PhysicalNode> {
    const planned = this.#planned.get(node) ?? this.#planAnew(node);
    this.#planned.set(node, planned);
    return planned;
  }

  #planAll(nodes: readonly LogicalNode[]): Promise<PhysicalNode[]> {
    return Promise.all(nodes.map((node) => this.plan(node)));
  }

  #pruned(node: LogicalNode): Promise<LogicalNode> {
    return withoutRuledOutFolders(node, this.#decisions, this.#statistics, this.#forks);
  }

  /** The first action to plan a move decides what it reads, since its map outputs must stay the same. */
  #movedInput(move: LogicalNode): Promise<LogicalNode> {
    const [input] = move.inputs;
    const isSeen = (this.#requirements.get(move) ?? EVERYTHING).seesPartitions || seesPartitions(move.operation);
    return this.#decisions.movedInputs.decide(move, async () => (isSeen ? input : this.#pruned(input)));
  }

  async #planMovedInput(move: LogicalNode): Promise<PhysicalNode> {
    return this.plan(await this.#movedInput(move));
  }

  async #planAnew(node: LogicalNode): Promise<PhysicalNode> {
    const decisions = this.#decisions;
    // This await also starts each node on a fresh stack, so a lineage may be any length.
    await this.#hooks?.beforePlanning(node);
    if (!decisions.checkpoints.get(node)) await this.#decide(node);
    const lowered = lower(node, await this.#planAll(inputsToLower(node, decisions)), decisions, this.#requirements);
    const planned = withFixedRecords(lowered, this.#forks.has(node));
    decisions.partitionCounts.propose(node, partitionCount(planned));
    await this.#hooks?.afterPlanning(node, planned);
    if (mustComputeAhead(planned)) {
      await decisions.recordCounts.decide(node, () =>
        this.#statistics.countRecords(planned, "fix the records to split"),
      );
    }
    // The hook may have cut the lineage here.
    return decisions.checkpoints.get(node) ? lower(node, [], decisions, this.#requirements) : planned;
  }

  /** The node's inputs are read at once, since another action's checkpoint may release them while this one waits. */
  async #decide(node: LogicalNode): Promise<unknown> {
    const { operation, inputs } = node;
    const { listings, shuffles, joins, recordCounts } = this.#decisions;
    if (node.externalInput || node.deferred) return listings.decide(node, () => this.#statistics.list(node));
    if (operation.kind === "exchange" || node.isMove) return shuffles.decide(node, () => this.#chooseShuffle(node));
    if (operation.type === "join") return joins.decide(node, () => this.#chooseJoin(node, operation.join, inputs));
    if (operation.type === "zipWithIndex") {
      const input = await this.plan(inputs[0]);
      return recordCounts.decide(node, () => this.#statistics.countRecords(input, "count for zipWithIndex"));
    }
    if (operation.kind === "concat" && operation.rereading) return this.#chooseStorage(node, operation.rereading);
    return undefined;
  }

  async #chooseShuffle(move: LogicalNode): Promise<ShuffleLevel[]> {
    const decisions = this.#decisions;
    const [input, partitioning] = await Promise.all([this.#planMovedInput(move), this.#fixPartitioning(move)]);
    if (partitioning && this.#isInPlace(move, input, partitioning)) return [];
    const bytes = decisions.measuredVolumes.get(move)?.estimatedBytes ?? likelyBytes(input.size);
    const routing = routingOf(move, partitioning, this.#settings.classes);
    return chooseLevels(
      partitionCount(input),
      routing,
      bytes,
      this.#settings.economy,
      decisions.earlyShuffles.get(move),
    );
  }

  /** An open partitioning that came from a peer's lineage is fixed by planning that peer. Any other is measured. */
  async #fixPartitioning(move: LogicalNode): Promise<Partitioning | undefined> {
    const open = this.#decisions.partitioningOf(move);
    if (!open || open.kind === "custom" || !isOpen(open)) return open;
    const moves = move.peers ?? [];
    const inputs = await Promise.all(
      moves.map((peer) => (peer.peers === moves ? this.#planMovedInput(peer) : this.plan(peer))),
    );
    return this.#decisions.partitionings.decide(open, async () => {
      if (open.kind === "hash" && open.chooser) {
        const { records = 0, volume } = await this.#measure(move, inputs[0], move, open.chooser.likelyCount);
        return withCount(open, open.chooser.countFor(records, volume.estimatedBytes));
      }
      if (open.kind === "hash") return withCount(open, await this.#chooseCount(moves, inputs));
      const bounds = open.follows ? this.#widenBounds(moves, inputs) : this.#chooseBounds(open, move, inputs[0]);
      return withBounds(open, await bounds);
    });
  }

  /** Inputs that the engine partitioned earlier supply the count, unless the other inputs need more partitions. */
  async #chooseCount(moves: readonly LogicalNode[], inputs: readonly PhysicalNode[]): Promise<number> {
    const counts = moves.map((move, index) => this.#countIfLeftInPlace(move, inputs[index]));
    const inherited = Math.max(0, ...counts.map((count) => count ?? 0));
    const toMove = [...moves.keys()].filter((index) => counts[index] === undefined);
    const measured = await Promise.all(toMove.map((index) => this.#measure(moves[index], inputs[index])));
    const bytes = measured.reduce((sum, { volume }) => sum + volume.estimatedBytes, 0);
    const maps = inherited > 0 ? 1 : Math.max(1, ...toMove.map((index) => partitionCount(inputs[index])));
    const buckets = Math.max(1, ...measured.map((each) => each.buckets));
    return Math.max(inherited, hashPartitionsFor(bytes, maps, buckets, this.#settings.economy));
  }

  async #chooseBounds(open: RangePartitioning, move: LogicalNode, input: PhysicalNode): Promise<readonly unknown[]> {
    if (open.numPartitions === 1) return [];
    const { volume, draws } = await this.#sample(move, input, open.numPartitions);
    const count =
      open.numPartitions ?? partitionsFor(volume.estimatedBytes, partitionCount(input), this.#settings.economy);
    return draws ? rangeBounds(draws, count) : placeholderBounds(count);
  }

  /** Sorted inputs supply the bounds. New bounds would move every input, so they are chosen only for more data. */
  async #widenBounds(moves: readonly LogicalNode[], inputs: readonly PhysicalNode[]): Promise<readonly unknown[]> {
    const isSorted = (index: number): boolean => moves[index].operation.kind === "concat";
    const [widest] = [...moves.keys()]
      .filter(isSorted)
      .sort((a, b) => partitionCount(inputs[b]) - partitionCount(inputs[a]));
    const { bounds = [] } = this.#decisions.partitioningOf(moves[widest].inputs[0]) as RangePartitioning;
    const others = [...moves.keys()].filter((index) => !isSorted(index));
    const samples = await Promise.all(others.map((index) => this.#sample(moves[index], inputs[index])));
    const bytes = samples.reduce((sum, { volume }) => sum + volume.estimatedBytes, 0);
    if (bytes <= inputs[widest].size.estimatedBytes) return bounds;
    const count = partitionsFor(bytes, 1, this.#settings.economy);
    if (!samples.every(({ draws }) => draws)) return count > bounds.length + 1 ? placeholderBounds(count) : bounds;
    return boundsWithRoomFor(
      samples.flatMap(({ draws = [] }) => draws),
      count,
      bounds,
    );
  }

  #isInPlace(move: LogicalNode, input: PhysicalNode, partitioning: Partitioning): boolean {
    if (isAutomaticHash(partitioning)) return this.#countIfLeftInPlace(move, input) === partitioning.numPartitions;
    return (
      move.operation.kind === "concat" && samePartitioning(this.#decisions.partitioningOf(move.inputs[0]), partitioning)
    );
  }

  /** The count that the engine chose for a move's input, if the move may leave it so. */
  #countIfLeftInPlace(move: LogicalNode, input: PhysicalNode): number | undefined {
    const partitioning = this.#decisions.partitioningOf(move.inputs[0]);
    // The program was told of a shuffle here, which would keep later actions from repeating the input's effects.
    const mustStore = move.operation.kind === "exchange" && input.isUnrepeatable;
    const mayStay = isAutomaticHash(partitioning) && !mustStore && !this.#decisions.earlyShuffles.get(move);
    return mayStay ? partitioning.numPartitions : undefined;
  }

  async #chooseJoin(join: LogicalNode, type: JoinType, sides: readonly LogicalNode[]): Promise<JoinStrategy> {
    const broadcast = this.#decisions.mayLosePartitioning(join) && (await this.#tryBroadcast(join, type, sides));
    if (broadcast) return broadcast;
    this.#decisions.keepPartitioning(join);
    return { build: smallerSide((await this.#planAll(sides)).map(({ size }) => size)) };
  }

  /** If one side proves small, every task of the other side reads all of it, and the other side stays put. */
  async #tryBroadcast(
    join: LogicalNode,
    type: JoinType,
    sides: readonly LogicalNode[],
  ): Promise<JoinStrategy | undefined> {
    const decisions = this.#decisions;
    await Promise.all(sides.filter(isOwnMove).map((side) => this.#movedInput(side)));
    const inputs = await this.#planAll(sides.map((side) => unmoved(side, decisions)));
    const sizes = inputs.map(({ size }) => size);
    const build = decisions.mayLosePartitioning(join) && sideToMeasure(type, sides, sizes, decisions);
    if (!build) return undefined;
    const small = positionOf(build);
    const owner = isOwnMoveByHash(sides[small]) ? sides[small] : join;
    const { volume } = await this.#measure(sides[small], inputs[small], owner);
    // The program may have asked for the partitioner in the meantime.
    if (!decisions.mayLosePartitioning(join) || !isWorthBroadcasting(volume, sizes[1 - small])) return undefined;
    decisions.dropPartitioning(join);
    const levels = broadcastLevels(decisions.earlyShuffles.get(owner) as ShuffleLevel, sizes[small].partitions);
    return { build, broadcast: { levels, volume } };
  }

  /** A node that is stored stays stored, since later decisions may rest on those very records. */
  async #chooseStorage(node: LogicalNode, rereading: Rereading): Promise<void> {
    const storage = storageForRereading(await this.plan(node.inputs[0]), rereading);
    if (storage?.onlyAfterCalls) this.#decisions.persistence.propose(node, storage);
    else if (storage) this.#decisions.persistence.set(node, storage);
  }

  /** Shuffles the input before its partition count is known. Whatever is decided next reads those same map outputs. */
  async #measure(
    move: LogicalNode,
    input: PhysicalNode,
    owner = move,
    leastBuckets?: number,
  ): Promise<ShuffleMeasurement> {
    const { earlyShuffles, measuredVolumes } = this.#decisions;
    const level = earlyShuffles.propose(
      owner,
      earlyShuffle(partitionCount(input), this.#settings.economy, leastBuckets),
    );
    const fields = fieldsOf(move, this.#requirements);
    const measured = await this.#statistics.measureShuffle(shuffled(owner.origin, input, [level], input.size, fields));
    const volume = volumeOfWholeRecords(measured.volume, input.size, fields);
    measuredVolumes.set(owner, volume);
    return { ...measured, volume };
  }

  async #sample(move: LogicalNode, input: PhysicalNode, partitions?: number): Promise<KeySample> {
    const fields = fieldsOf(move, this.#requirements);
    const sample = await this.#statistics.sampleKeys(input, partitions, fields);
    const volume = volumeOfWholeRecords(sample.volume, input.size, fields);
    this.#decisions.measuredVolumes.set(move, volume);
    return { ...sample, volume };
  }
}

/** Two actions that each computed a partition of a `randomSplit` for themselves would each see their own records. */
function mustComputeAhead({ operation, persistence, isUnrepeatable }: PhysicalNode): boolean {
  const isStored = persistence !== undefined && !persistence.onlyAfterCalls;
  return operation.kind === "concat" && operation.rereading === "sameRecordsAtOnce" && (isStored || isUnrepeatable);
}

/** Without a sample, only the number of bounds means anything. */
function placeholderBounds(partitions: number): number[] {
  return sequence(partitions - 1);
}

function routingOf(
  { operation }: LogicalNode,
  partitioning: Partitioning | undefined,
  classes: ClassRegistry,
): FixedRouting {
  if (!partitioning) return { by: "turns", partitions: (operation as Exchange).spread as number };
  const partitions = partitioning.numPartitions as number;
  switch (partitioning.kind) {
    case "hash":
      return { by: "hash", partitions };
    case "custom":
      return { by: "custom", partitions, partitioner: partitioning.shipped };
    case "range":
      return {
        by: "range",
        partitions,
        ascending: partitioning.ascending,
        bounds: encodeValue(partitioning.bounds, classes),
      };
  }
}
