import type { StoredCopy } from "../plan/persistence.ts";
import { narrowInputsOf, type PartitionRef, type PhysicalNode } from "../plan/physical-node.ts";
import { copyStageOf, mapStageOf, type Stage } from "../plan/stage.ts";
import type { Keep, Recipe } from "../plan/task.ts";
import type { OutputTable, StoredBlock } from "./output-table.ts";
import { shuffleData } from "./shuffle-blocks.ts";

/** One partition of one node that a task will produce. */
export interface PlannedPartition {
  readonly node: PhysicalNode;
  readonly partition: number;
  readonly inputs: readonly number[];
  readonly stored?: StoredBlock;
  /** The checkpoint part that replaces the partition's inputs. */
  readonly part?: StoredCopy;
  readonly keep?: Keep;
}

/** Work that must be done before a task can run. If there is no `partition`, the whole stage must be done. */
export interface Prerequisite {
  readonly stage: Stage;
  readonly partition?: number;
}

/** How a task would run if it were launched now. */
export interface TaskPlan {
  /** The partitions are ordered so that inputs come before their readers. */
  readonly partitions: readonly PlannedPartition[];
  readonly prerequisites: readonly Prerequisite[];
  /** The lane that holds a block that the task reads. It is `required` when there is no copy to read instead. */
  readonly holder?: { readonly lane: number; readonly required: boolean };
}

/**
 * Walks back from a stage's node as far as the nearest stored blocks, shuffles and sources. Without `useHeldBlocks`,
 * a block that only a worker has is computed again, unless that would repeat effects or might give other records.
 */
export function planTask(table: OutputTable, stage: Stage, partition: number, useHeldBlocks: boolean): TaskPlan {
  return new TaskPlanner(table, stage, useHeldBlocks).plan(partition);
}

/** Lists the shuffle blocks too, which is too much work to do before the launch. */
export function recipesOf(table: OutputTable, plan: TaskPlan): Recipe[] {
  return plan.partitions.map(({ node, partition, inputs, stored, part, keep }) => {
    const recipe = { node: node.id, partition, inputs, keep };
    if (stored) return { ...recipe, stored: { id: stored.id, copy: stored.copy } };
    if (part) return { ...recipe, data: { kind: "part", copy: part } };
    if (node.operation.kind !== "shuffle") return { ...recipe, data: node.data?.[partition] };
    return { ...recipe, data: shuffleData(node, partition, table.mapOutputsOf(node)) };
  });
}

interface Visit {
  readonly ref: PartitionRef;
  readonly stored?: StoredBlock;
  readonly part?: StoredCopy;
  readonly pending: PartitionRef[];
  readonly inputs: number[];
}

export const keyOf = ([node, partition]: PartitionRef): string => `${node.id}:${partition}`;

class TaskPlanner {
  readonly #table: OutputTable;
  readonly #stage: Stage;
  readonly #useHeldBlocks: boolean;
  readonly #partitions: PlannedPartition[] = [];
  readonly #prerequisites: Prerequisite[] = [];
  readonly #positions = new Map<string, number>();
  #holder: TaskPlan["holder"];

  constructor(table: OutputTable, stage: Stage, useHeldBlocks: boolean) {
    this.#table = table;
    this.#stage = stage;
    this.#useHeldBlocks = useHeldBlocks;
  }

  plan(partition: number): TaskPlan {
    const path = [this.#enter([this.#stage.node, partition])];
    while (path.length > 0) {
      const visit = path[path.length - 1];
      const next = visit.pending.pop();
      if (!next) {
        path.pop();
        const position = this.#leave(visit);
        path.at(-1)?.inputs.push(position);
        continue;
      }
      const known = this.#positions.get(keyOf(next));
      if (known === undefined) path.push(this.#enter(next));
      else visit.inputs.push(known);
    }
    return { partitions: this.#partitions, prerequisites: this.#prerequisites, holder: this.#holder };
  }

  #enter(ref: PartitionRef): Visit {
    const [node, partition] = ref;
    const stored = this.#table.isKept(node) ? this.#readableBlock(node, partition) : undefined;
    const part = this.#table.partOf(node, partition);
    if (stored || part) return { ref, stored, part, pending: [], inputs: [] };
    if (node.operation.kind === "shuffle" && !this.#table.isFilled(node)) {
      this.#prerequisites.push({ stage: mapStageOf(node) });
    }
    return { ref, pending: narrowInputsOf(node, partition).reverse(), inputs: [] };
  }

  #leave({ ref, stored, part, inputs }: Visit): number {
    const [node, partition] = ref;
    const keep = this.#table.isKept(node) ? this.#keepFor(node, partition, stored) : undefined;
    const skipped = node.operation.kind === "concat" && inputs.length === 1 && !keep;
    const position = skipped ? inputs[0] : this.#partitions.push({ node, partition, inputs, stored, part, keep }) - 1;
    this.#positions.set(keyOf(ref), position);
    return position;
  }

  #readableBlock(node: PhysicalNode, partition: number): StoredBlock | undefined {
    const block = this.#table.blocksOf(node.dataset).outputs.get(partition);
    if (!block) return undefined;
    const { lane, copy } = block;
    if (copy) {
      if (lane !== undefined) this.#holder ??= { lane, required: false };
      return block;
    }
    if (lane === undefined || !(this.#useHeldBlocks || node.isUnrepeatable)) return undefined;
    if (this.#holder?.required && this.#holder.lane !== lane) {
      // Workers cannot reach each other, so the other holder passes its block through the store.
      this.#prerequisites.push({ stage: copyStageOf(node), partition });
    } else {
      this.#holder = { lane, required: true };
    }
    return block;
  }

  #keepFor(node: PhysicalNode, partition: number, stored: StoredBlock | undefined): Keep {
    const [persistence, partsFolder] = [this.#table.persistenceOf(node), this.#table.partsFolderOf(node)];
    const askedForCopy = this.#stage.sink.type === "copy" && this.#stage.node === node;
    const checksum = this.#table.blocksOf(node.dataset).unstorable.get(partition);
    let copy: Keep["copy"];
    if (partsFolder) copy = stored?.folder === partsFolder ? undefined : { folder: partsFolder };
    else if (!stored?.copy && askedForCopy) copy = {};
    else if (checksum && persistence?.ifStorable) return { cachePolicy: persistence.cachePolicy, checksum };
    else if (!stored?.copy && persistence?.replicated) copy = persistence.ifStorable ? { ifStorable: true } : {};
    const onlyAfterCalls = persistence?.onlyAfterCalls && !partsFolder && !askedForCopy;
    return { cachePolicy: persistence?.cachePolicy, copy, onlyAfterCalls };
  }
}
