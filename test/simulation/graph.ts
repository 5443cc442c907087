import { lineageOf } from "../../src/plan/lineage.ts";
import { newDataset } from "../../src/plan/logical-node.ts";
import { persistenceAt, type StorageLevel } from "../../src/plan/persistence.ts";
import { type PhysicalNode, partitionCount, physicalNode } from "../../src/plan/physical-node.ts";
import { levelsOf, mergeShape } from "../../src/planner/shuffles.ts";
import type { Dice } from "./dice.ts";
import { mapStep, narrow, source, through } from "./nodes.ts";

/** `scramble` draws new keys and a new order. `rekey` draws new keys, in a way that no one can tell from its code. */
export type Behaviour = "pass" | "scramble" | "rekey";

export const LEVELS: readonly StorageLevel[] = ["MEMORY_ONLY", "MEMORY_ONLY", "MEMORY_ONLY_2", "EXTERNAL"];
const MOST_ROWS = 150;
const MOST_PARTITIONS = 16;

/** A random plan, and the ids of the rows that each of its RDDs must give. */
export class Graph {
  readonly rdds: PhysicalNode[] = [];
  readonly expectedIds = new Map<PhysicalNode, number[]>();
  readonly sourceIds = new Map<number, number[][]>();
  readonly behaviours = new Map<number, Behaviour>();
  /** What the program has chosen for an RDD so far, by its id. Each action plans with these as they then stand. */
  readonly choices = new Map<number, Partial<PhysicalNode>>();
  readonly #dice: Dice;
  readonly #randomShare: number;
  #nextRowId = 0;

  constructor(dice: Dice) {
    this.#dice = dice;
    this.#randomShare = dice.pick([0, 0.4, 0.9]);
    const persistedShare = dice.pick([0, 0.25, 0.6]);
    const makers = [this.#step, this.#step, this.#shuffle, this.#shuffle, this.#union, this.#coalesce, this.#join];
    for (let count = dice.between(2, 10); this.rdds.length < count; ) {
      const make = this.rdds.length === 0 || dice.chance(0.06) ? this.#source : dice.pick(makers);
      const [node, ids] = make.call(this);
      if (ids.length > MOST_ROWS || partitionCount(node) > MOST_PARTITIONS) continue;
      if (dice.chance(persistedShare)) this.choose(node, { persistence: persistenceAt(dice.pick(LEVELS)) });
      if (dice.chance(persistedShare / 5)) this.choose(node, { partsFolder: `parts-${this.rdds.length}` });
      this.rdds.push(node);
      this.expectedIds.set(node, ids);
    }
  }

  choose({ id }: PhysicalNode, choice: Partial<PhysicalNode>) {
    this.choices.set(id, { ...this.choices.get(id), ...choice });
  }

  /** New physical nodes over the same datasets, as the planner makes for each action. */
  plan(root: PhysicalNode) {
    const planned = new Map<PhysicalNode, PhysicalNode>();
    for (const node of lineageOf(root)) {
      const inputs = node.inputs.map((input) => planned.get(input));
      planned.set(node, physicalNode({ ...node, inputs, ...this.choices.get(node.id) }));
    }
    return planned.get(root) as PhysicalNode;
  }

  /** Mostly the newest, so that chains grow deep; sometimes an older one, which makes diamonds. */
  pickRdd() {
    return this.#dice.chance(0.65) ? this.rdds[this.rdds.length - 1] : this.#dice.pick(this.rdds);
  }

  #idsOf(node: PhysicalNode) {
    return this.expectedIds.get(node) as number[];
  }

  #source(): [PhysicalNode, number[]] {
    const dice = this.#dice;
    const node = source(dice.chance(0.02) ? 0 : dice.between(1, dice.chance(0.1) ? MOST_PARTITIONS : 6));
    const partitions = Array.from({ length: partitionCount(node) }, () =>
      Array.from({ length: dice.between(0, 6) }, () => this.#nextRowId++),
    );
    this.sourceIds.set(node.id, partitions);
    return [node, partitions.flat()];
  }

  #step(): [PhysicalNode, number[]] {
    const dice = this.#dice;
    const input = this.pickRdd();
    const behaviour = dice.chance(this.#randomShare) ? dice.pick<Behaviour>(["scramble", "scramble", "rekey"]) : "pass";
    const node = mapStep(input, {
      isRandom: behaviour === "scramble",
      maxTasks: dice.chance(0.15) ? dice.between(1, 3) : undefined,
      makesCalls: dice.chance(0.1),
      speculate: dice.chance(0.1),
    });
    this.behaviours.set(node.id, behaviour);
    return [node, this.#idsOf(input)];
  }

  #union(): [PhysicalNode, number[]] {
    const inputs = [this.pickRdd(), this.#dice.pick(this.rdds)];
    return [narrow({ kind: "concat", type: "union" }, ...inputs), inputs.flatMap((input) => this.#idsOf(input))];
  }

  #coalesce(): [PhysicalNode, number[]] {
    const input = this.pickRdd();
    return [narrow({ kind: "concat", type: "coalesce", atMost: this.#dice.between(1, 3) }, input), this.#idsOf(input)];
  }

  #shuffle(): [PhysicalNode, number[]] {
    const input = this.pickRdd();
    return [this.#moved(input, this.#dice.between(1, 8)), this.#idsOf(input)];
  }

  /** A simulated join gives the rows of both sides. */
  #join(): [PhysicalNode, number[]] {
    const [left, right] = [this.pickRdd(), this.#dice.pick(this.rdds)];
    const partitions = partitionCount(left);
    if (partitions === 0) return this.#source();
    const broadcast = this.#dice.chance(0.3);
    const wanted = broadcast ? 1 : partitions;
    const moved = partitionCount(right) === wanted ? right : this.#moved(right, wanted);
    const node = narrow({ kind: "kernel", type: "join", join: "full", build: "right", broadcast }, left, moved);
    const rightIds = Array.from({ length: broadcast ? partitions : 1 }, () => this.#idsOf(right));
    return [node, [...this.#idsOf(left), ...rightIds.flat()]];
  }

  /** The planner's thresholds are far above these sizes, so the dice choose its merge levels and buckets. */
  #moved(input: PhysicalNode, partitions: number) {
    const dice = this.#dice;
    const maps = partitionCount(input);
    const by = dice.pick(["hash", "turns", "growingHash"] as const);
    const routing = { by, minBuckets: dice.pick([1, 2]), maxBuckets: dice.pick([2, 4, 16]), bucketBytes: 1 };
    const early = by === "growingHash" ? { dataset: newDataset(), operation: { kind: "shuffle", routing } } : undefined;
    const canMerge = maps > 0 && (by !== "growingHash" || Number.isInteger(Math.log2(partitions)));
    const shape = canMerge && dice.chance(0.3) ? mergeShape(maps, partitions, dice.between(1, 6)) : undefined;
    const levels = levelsOf({ by: by === "turns" ? by : "hash", partitions }, shape, early);
    return narrow({ kind: "concat", type: "aligned" }, through(input, levels));
  }
}
