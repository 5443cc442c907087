import assert from "node:assert/strict";
import { lineageOf } from "../../src/plan/lineage.ts";
import { persistenceAt } from "../../src/plan/persistence.ts";
import { type PlanNode, partitionCount } from "../../src/plan/plan-node.ts";
import { type Stage, stageOf } from "../../src/scheduler/stage.ts";
import type { Outputs, SimulatedDriver } from "./driver.ts";
import { LEVELS } from "./graph.ts";
import type { Row } from "./rows.ts";
import type { World } from "./world.ts";

const partitionsOf = (node: PlanNode) => Array.from({ length: partitionCount(node) }, (_, partition) => partition);

/** A user's program: overlapping actions on the graph, whose answers it checks. */
export class Program {
  readonly #world: World;
  readonly #driver: SimulatedDriver;
  /** Kept, so that what the scheduler does never depends on the garbage collector. */
  readonly #stages: Stage[] = [];

  constructor(world: World, driver: SimulatedDriver) {
    this.#world = world;
    this.#driver = driver;
  }

  start() {
    const { dice, clock } = this.#world;
    const actions = [this.#collect, this.#collect, this.#takeInWaves, this.#fillShuffle, this.#checkpoint];
    const spreadMs = dice.pick([0, 1000, 8000]);
    clock.after(0, () => this.#collect());
    for (let left = dice.between(0, 5); left > 0; left--) {
      const action = dice.chance(0.25) ? dice.pick([this.#togglePersistence, this.#dropShuffle]) : dice.pick(actions);
      clock.after(dice.between(0, spreadMs + 500), () => action.call(this));
    }
  }

  #request(stage: Stage, partitions: readonly number[], finished: (outputs: Outputs) => void) {
    const { dice, clock } = this.#world;
    this.#stages.push(stage);
    const request = this.#driver.request(stage, partitions, finished);
    if (dice.chance(0.08)) clock.after(dice.between(0, 1500), () => this.#driver.handle({ type: "cancel", request }));
  }

  #collect() {
    const node = this.#world.graph.pickRdd();
    this.#collectWaves(node, [partitionsOf(node)]);
  }

  #takeInWaves() {
    const node = this.#world.graph.pickRdd();
    const [left, waves] = [partitionsOf(node), [] as number[][]];
    do waves.push(left.splice(0, this.#world.dice.between(1, 3)));
    while (left.length > 0);
    this.#collectWaves(node, waves);
  }

  /** One wave after another or, as an iterator that reads ahead does, two at a time. */
  #collectWaves(node: PlanNode, waves: number[][]) {
    const { codec, dice } = this.#world;
    const stage = stageOf(node, { type: "collect", maxBytes: Number.POSITIVE_INFINITY });
    const rows: Row[] = [];
    let unanswered = waves.length;
    const nextWave = () => {
      const wave = waves.shift();
      if (!wave) return;
      this.#request(stage, wave, (outputs) => {
        rows.push(...outputs.flat().flatMap((output) => (output.kind === "result" ? codec.decode(output.bytes) : [])));
        this.#checkOneVersion(rows);
        if (--unanswered === 0) this.#checkEveryRowOnce(node, rows);
        nextWave();
      });
    };
    nextWave();
    if (dice.chance(0.3)) nextWave();
  }

  #checkEveryRowOnce(node: PlanNode, rows: readonly Row[]) {
    const inOrder = (ids: readonly number[] = []) => ids.toSorted((a, b) => a - b).join();
    const expected = inOrder(this.#world.graph.expectedIds.get(node));
    assert.ok(inOrder(rows.map(({ id }) => id)) === expected, "rows were lost or doubled");
    this.#world.count("answer");
  }

  #checkOneVersion(rows: readonly Row[]) {
    const versions = new Map<string, number>();
    for (const { kind, node, place, version } of rows.flatMap(({ seals }) => seals)) {
      if (kind === "block" && this.#world.disturbed.has(node)) continue;
      const key = `${kind}:${node}:${place}`;
      assert.ok((versions.get(key) ?? version) === version, `an answer mixes two versions of a ${kind}'s records`);
      versions.set(key, version);
    }
  }

  /** As preparation does, to measure it. */
  #fillShuffle() {
    const shuffle = this.#pickShuffle();
    if (!shuffle) return;
    const stage = this.#driver.scheduler.table.mapStage(shuffle);
    this.#request(stage, partitionsOf(stage.node), (outputs) => {
      assert.ok(
        outputs.every(({ length }) => length > 0),
        "a shuffle was finished without one of its outputs",
      );
    });
  }

  #dropShuffle() {
    const node = this.#pickShuffle();
    if (node) this.#driver.handle({ type: "forget", node });
  }

  #pickShuffle(): PlanNode | undefined {
    const { graph, dice } = this.#world;
    return dice.pick(lineageOf(graph.pickRdd()).filter(({ operation }) => operation.kind === "shuffle"));
  }

  #togglePersistence() {
    const { dice, graph, disturbed } = this.#world;
    const node = dice.pick(graph.rdds);
    disturbed.add(node.id);
    node.persistence = node.persistence ? undefined : persistenceAt(dice.pick(LEVELS));
    if (node.persistence) return;
    this.#driver.handle({ type: "forget", node });
    this.#driver.platform.freeBlocks(node.id);
  }

  #checkpoint() {
    const { dice, graph, disturbed } = this.#world;
    const { table } = this.#driver.scheduler;
    const node = dice.pick(graph.rdds);
    if (node.data) return;
    node.partsFolder ??= `parts-${graph.rdds.indexOf(node)}`;
    const stage = table.copyStage(node);
    this.#request(stage, partitionsOf(node), () => {
      if (!node.partsFolder || !partitionsOf(node).every((partition) => table.isDone(stage, partition))) return;
      const { outputs } = table.blocksOf(node);
      const data = partitionsOf(node).map((partition) => ({ kind: "part", copy: outputs.get(partition)?.copy }));
      const operation = { kind: "source", type: "checkpoint" };
      Object.assign(node, { operation, data, inputs: [], hasEffects: false, partsFolder: undefined });
      table.forgetLineage(node);
      disturbed.add(node.id);
      this.#world.count("lineageCut");
    });
  }
}
