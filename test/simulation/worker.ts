import assert from "node:assert/strict";
import { avalanche, bucketOfHash } from "../../src/core/key-hash.ts";
import type { PhysicalNode } from "../../src/plan/physical-node.ts";
import { narrowLineageOf } from "../../src/plan/physical-node.ts";
import type { ShuffleSink } from "../../src/plan/sink.ts";
import type { Stage } from "../../src/plan/stage.ts";
import type { PartitionData, Recipe, ResumePoint, Task } from "../../src/plan/task.ts";
import {
  emptyMetrics,
  type KeptBlock,
  type MissingInput,
  type TaskOutcome,
  type TaskOutput,
} from "../../src/plan/task-outcome.ts";
import { bucketsOf, checksumOf, ROW_BYTES, type Row, sealed } from "./rows.ts";
import type { World } from "./world.ts";

/** One worker's blocks, by `node:partition`. */
export type HeldBlocks = Map<string, { readonly id: string; readonly rows: readonly Row[] }>;

const INLINED_ROWS = 1;

/** Follows a task's recipes, and knows nothing that a real worker would not be told. */
export class SimulatedTask {
  readonly #world: World;
  readonly #stage: Stage;
  readonly #task: Task;
  readonly #held: HeldBlocks;
  readonly #kept: KeptBlock[] = [];
  readonly #missing: MissingInput[] = [];

  constructor(world: World, stage: Stage, task: Task, held: HeldBlocks) {
    this.#world = world;
    this.#stage = stage;
    this.#task = task;
    this.#held = held;
  }

  run(): TaskOutcome {
    const { recipes, continuation } = this.#task;
    const cut = continuation ? recipes.findIndex(({ node }) => node === continuation.from.node) : this.#cutPosition();
    const results: (readonly Row[])[] = [];
    let resumeAt: ResumePoint | undefined;
    for (const [position, recipe] of recipes.entries()) {
      let rows = recipe.stored ? this.#readBlock(recipe) : this.#compute(recipe, results);
      if (this.#missing.length > 0) return { status: "inputMissing", missing: this.#missing };
      if (recipe.keep) rows = this.#keep(recipe, rows);
      if (position === cut) {
        const start = continuation?.from.records ?? 0;
        const stops = rows.length > start + 1 && this.#canStop(recipe) && this.#world.suffers("continuation");
        if (stops) resumeAt = { node: recipe.node, records: this.#world.dice.between(start + 1, rows.length - 1) };
        rows = rows.slice(start, resumeAt?.records);
      }
      results.push(rows);
    }
    const output = this.#drain(results[results.length - 1]);
    const metrics = emptyMetrics();
    return {
      status: "succeeded",
      output,
      resumeAt,
      kept: this.#kept,
      accumulatorUpdates: [],
      madeCalls: false,
      metrics,
    };
  }

  #plannedNode(id: number) {
    return narrowLineageOf(this.#stage.node).find((node) => node.id === id) as PhysicalNode;
  }

  /** Before the last steps that work record by record. */
  #cutPosition() {
    const { recipes } = this.#task;
    let position = recipes.length - 1;
    const isPlainStep = ({ node, inputs, keep, stored }: Recipe) =>
      this.#world.graph.behaviours.has(node) && inputs.length === 1 && !keep && !stored;
    while (isPlainStep(recipes[position])) [position] = recipes[position].inputs;
    return position;
  }

  #canStop({ node, stored }: Recipe) {
    const isStoring = this.#task.recipes.some(({ keep, stored }) => keep?.copy || (keep && !stored));
    return !isStoring && (stored !== undefined || !this.#plannedNode(node).isUnrepeatable);
  }

  #compute({ node, partition, inputs, data }: Recipe, results: readonly (readonly Row[])[]): readonly Row[] {
    const { graph, dice, objects, codec } = this.#world;
    if (data?.kind === "shuffle") return this.#readShuffle(this.#world.nodeOf(node), partition, data);
    // A checkpoint has no lineage, so its rows answer to no shuffle.
    if (data?.kind === "part") {
      return codec.decode(objects.get(data.copy.url) as Uint8Array).map((row) => ({ ...row, seals: [] }));
    }
    const ids = graph.sourceIds.get(node)?.[partition];
    if (ids) return ids.map((id) => ({ id, key: avalanche(id + 1) >>> 0, seals: [] }));
    const rows = inputs.flatMap((input) => results[input]);
    const behaviour = graph.behaviours.get(node) ?? "pass";
    if (behaviour === "pass") return rows;
    const rekeyed = rows.map((row) => ({ ...row, key: dice.between(0, 2 ** 32 - 1) }));
    return behaviour === "scramble" ? dice.shuffled(rekeyed) : rekeyed;
  }

  #readShuffle(node: PhysicalNode, partition: number, { blocks, ranges }: Extract<PartitionData, { kind: "shuffle" }>) {
    const { objects, codec } = this.#world;
    const rows = blocks.flatMap(({ map, data, start, end, needsFilter }) => {
      assert.ok(end > start, "a task was asked to read an empty block");
      const bytes = typeof data === "string" ? objects.get(data) : data;
      if (!bytes) this.#missing.push({ kind: "mapOutput", node: node.id, map });
      const read = bytes ? codec.decode(bytes.subarray(start, end)) : [];
      return needsFilter ? read.filter(({ key }) => bucketOfHash(key, ranges) === partition % ranges) : read;
    });
    const { operation, size } = node;
    if (operation.kind === "shuffle" && operation.routing.by !== "turns" && operation.merge?.level !== "first") {
      const belongs = ({ key }: Row) => bucketOfHash(key, size?.partitions as number) === partition;
      assert.ok(rows.every(belongs), "a key reached the wrong partition");
    }
    return rows;
  }

  #readBlock(recipe: Recipe): readonly Row[] {
    const { node, partition, stored } = recipe as Required<Recipe>;
    const held = this.#held.get(`${node}:${partition}`);
    if (held?.id === stored.id) return held.rows;
    const bytes = stored.copy && this.#world.objects.get(stored.copy.url);
    if (bytes) return this.#world.codec.decode(bytes);
    this.#missing.push({ kind: "block", node, partition, id: stored.id });
    this.#world.disturbed.add(node);
    return [];
  }

  #keep(recipe: Recipe, computed: readonly Row[]) {
    const world = this.#world;
    const { node, partition, keep, stored } = recipe as Recipe & Required<Pick<Recipe, "keep">>;
    const id = stored?.id ?? String(this.#task.id);
    const isNewVersion = !stored && this.#plannedNode(node).isUnrepeatable;
    const seal = { kind: "block", node, place: partition, version: this.#task.id } as const;
    const rows = isNewVersion ? sealed(computed, seal) : computed;

    const key = `${node}:${partition}`;
    const wasHeld = this.#held.get(key)?.id === id;
    const held = wasHeld || (keep.cachePolicy !== undefined && !world.suffers("blockTooLarge"));
    if (held) this.#held.set(key, { id, rows });
    const url = `${keep.copy?.folder ?? "copies"}/${key}-${this.#task.id}`;
    const copy = keep.copy && { url, bytes: rows.length * ROW_BYTES, checksum: checksumOf([rows]) };
    if (copy) world.noteWritten({ ...seal, version: copy.checksum });
    if (copy) world.objects.set(url, world.codec.encode(rows));
    if (copy || (held && !wasHeld)) this.#kept.push({ node, partition, id, held, copy });
    else if (!stored) world.disturbed.add(node);
    return rows;
  }

  #drain(rows: readonly Row[]): TaskOutput {
    const { sink } = this.#stage;
    if (sink.type === "shuffle") return this.#writeMapOutput(sink, rows);
    return { kind: "result", bytes: this.#world.codec.encode(sink.type === "copy" ? [] : rows), heapBytes: 0 };
  }

  #writeMapOutput(sink: ShuffleSink, rows: readonly Row[]): TaskOutput {
    const world = this.#world;
    const { id, partition, continuation } = this.#task;
    const buckets = bucketsOf(rows, sink, partition);
    const offsets = new Float64Array(buckets.length + 1);
    for (const [bucket, { length }] of buckets.entries()) offsets[bucket + 1] = offsets[bucket] + length * ROW_BYTES;
    const checksum = checksumOf(buckets);
    const place = partition + 1000 * (continuation?.piece ?? 0);
    const seal = { kind: "shuffle", node: sink.shuffleId, place, version: checksum } as const;
    world.noteWritten(seal);
    const bytes = world.codec.encode(sealed(buckets.flat(), seal));
    const url = `shuffles/${id}`;
    if (rows.length > INLINED_ROWS) world.objects.set(url, bytes);
    const data = rows.length > INLINED_ROWS ? url : bytes;
    return { kind: "map", data, offsets, records: rows.length, rawBytes: bytes.length, checksum };
  }
}
