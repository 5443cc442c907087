import assert from "node:assert/strict";
import { lineageOf } from "../../src/plan/lineage.ts";
import { persistenceAt } from "../../src/plan/persistence.ts";
import { type PhysicalNode, partitionCount } from "../../src/plan/physical-node.ts";
import { copyStageOf, mapStageOf, type Stage, stageOf } from "../../src/plan/stage.ts";
import type { Outputs, SimulatedDriver } from "./driver.ts";
import { LEVELS } from "./graph.ts";
import type { Row } from "./rows.ts";
import type { World } from "./world.ts";

const partitionsOf = (node: PhysicalNode) => Array.from({ length: partitionCount(node) }, (_, partition) => partition);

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
  #collectWaves(node: PhysicalNode, waves: number[][]) {
    const { codec, dice, graph } = this.#world;
    const stage = stageOf(graph.plan(node), { type: "collect", maxBytes: Number.POSITIVE_INFINITY });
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

  #checkEveryRowOnce(node: PhysicalNode, rows: readonly Row[]) {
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

  /** As the planner does, to measure it. */
  #fillShuffle() {
    const shuffle = this.#pickShuffle();
    if (!shuffle) return;
    const stage = mapStageOf(shuffle);
    this.#request(stage, partitionsOf(stage.node), (outputs) => {
      assert.ok(
        outputs.every(({ length }) => length > 0),
        "a shuffle was finished without one of its outputs",
      );
    });
  }

  #dropShuffle() {
    const node = this.#pickShuffle();
    if (node) this.#driver.handle({ type: "forget", dataset: node.dataset });
  }

  #pickShuffle(): PhysicalNode | undefined {
    const { graph, dice } = this.#world;
    return dice.pick(lineageOf(graph.plan(graph.pickRdd())).filter(({ operation }) => operation.kind === "shuffle"));
  }

  /** Sometimes twice, so that a plan that is running sees its RDD unpersisted and then persisted again. */
  #togglePersistence(node = this.#world.dice.pick(this.#world.graph.rdds), again = this.#world.dice.chance(0.6)) {
    const { clock, dice, graph, disturbed } = this.#world;
    if (again) clock.after(dice.between(50, 1500), () => this.#togglePersistence(node, false));
    disturbed.add(node.id);
    const persistence = graph.choices.get(node.id)?.persistence ? undefined : persistenceAt(dice.pick(LEVELS));
    graph.choose(node, { persistence });
    this.#driver.handle({ type: persistence ? "persisted" : "unpersisted", dataset: node.dataset });
    if (!persistence) this.#driver.platform.freeBlocks(node.id);
  }

  #checkpoint() {
    const { dice, graph, disturbed } = this.#world;
    const node = dice.pick(graph.rdds);
    const { dataset } = node;
    const isCut = () => graph.choices.get(node.id)?.data !== undefined;
    if (isCut()) return;
    const folder = `parts-${graph.rdds.indexOf(node)}`;
    graph.choose(node, { partsFolder: folder });
    const planned = graph.plan(node);
    this.#request(copyStageOf(planned), partitionsOf(node), () => {
      const parts = !isCut() && this.#driver.scheduler.stored.writtenParts(planned);
      if (!parts) return;
      const data = parts.map((copy) => ({ kind: "part", copy }));
      graph.choose(node, {
        operation: { kind: "source", type: "checkpoint" },
        data,
        inputs: [],
        partsFolder: undefined,
      });
      this.#driver.handle({ type: "checkpointed", dataset, parts, folder });
      if (!graph.choices.get(node.id)?.persistence) this.#driver.handle({ type: "forget", dataset });
      disturbed.add(node.id);
      this.#world.count("lineageCut");
    });
  }
}
