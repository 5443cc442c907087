import { BlockBuilder } from "../../cache/block-builder.ts";
import type { BlockAddress, HeldBlock } from "../../cache/block-cache.ts";
import { readContent } from "../../cache/block-content.ts";
import { encodeBlock } from "../../codec/block.ts";
import type { Batch, Batches } from "../../core/batches.ts";
import { hasCode } from "../../core/errors.ts";
import { CopyWriter, readCopy } from "../../formats/stored-copy.ts";
import type { BlockRef, Keep, Recipe } from "../../plan/task.ts";
import type { KeptBlock, MissingInput } from "../../plan/task-outcome.ts";
import { joinUrl } from "../../storage/urls.ts";
import { InputMissing } from "../missing-input.ts";
import type { TaskRun } from "./task-run.ts";

/** One task's dealings with persisted partitions: reading those that exist, and storing those that it computes. */
export class StoredPartitions {
  readonly kept: KeptBlock[] = [];
  readonly #run: TaskRun;
  readonly #held = new Map<Recipe, HeldBlock>();
  /** What this task has stored, for when its lineage reaches the same partition twice. */
  readonly #made = new Map<Recipe, BlockRef>();
  /** Being stored, and not yet read to the end. */
  readonly #unfinished = new Map<Recipe, AsyncGenerator<Batch>>();

  constructor(run: TaskRun) {
    this.#run = run;
  }

  /** Finds the blocks before any work is done, so a miss costs nothing but the invocation. */
  findHeldBlocks(): void {
    const missing: MissingInput[] = [];
    for (const recipe of this.#run.task.recipes) {
      const { stored } = recipe;
      if (stored && !this.#findHeld(recipe, stored.id) && !stored.copy) missing.push(missingBlock(recipe, stored));
    }
    if (missing.length > 0) throw new InputMissing(missing);
  }

  async *open(recipe: Recipe, compute: () => Batches): AsyncGenerator<Batch> {
    const { metrics } = this.#run;
    const made = this.#made.get(recipe);
    const block = made ?? recipe.stored;
    const held = this.#held.get(recipe);
    if (held) metrics.cacheHits++;
    else if (recipe.keep?.holding || recipe.stored) metrics.cacheMisses++;

    const records = block && (held || block.copy) ? this.#read(recipe, block, held) : compute();
    const keep = { ...recipe.keep, holding: held ? undefined : recipe.keep?.holding };
    if (made || this.#unfinished.has(recipe) || !(keep.holding || keep.copy)) return yield* records;

    // Not `yield*`, which would close it on an early exit: `finishUnread` goes on from there.
    const storing = this.#store(recipe, keep, records);
    this.#unfinished.set(recipe, storing);
    for (let next = await storing.next(); !next.done; next = await storing.next()) yield next.value;
    this.#unfinished.delete(recipe);
  }

  /** A partition is stored whole even if the action wanted only its first records. */
  async finishUnread(): Promise<void> {
    for (const [recipe, storing] of this.#unfinished) {
      for await (const _ of storing) await this.#run.breathe();
      this.#unfinished.delete(recipe);
    }
  }

  async abandon(): Promise<void> {
    for (const storing of this.#unfinished.values()) await storing.return(undefined);
  }

  async *#read(recipe: Recipe, block: BlockRef, held: HeldBlock | undefined): AsyncGenerator<Batch> {
    const run = this.#run;
    try {
      const records = held
        ? readContent(held.content, run.store, run.classes)
        : block.copy && readCopy(block.copy, run);
      for await (const batch of records ?? []) {
        await run.breathe();
        yield batch;
      }
    } catch (error) {
      if (!hasCode(error, "NOT_FOUND", "CORRUPT")) throw error;
      if (held) await run.setting.cache.drop(held);
      // With only this worker's file gone, the next attempt reads the copy.
      throw new InputMissing(held && block.copy ? [] : [missingBlock(recipe, block)]);
    }
  }

  async *#store(recipe: Recipe, keep: Keep, records: Batches): AsyncGenerator<Batch> {
    const run = this.#run;
    const { node, partition, stored } = recipe;
    const builder =
      keep.holding && new BlockBuilder(run.setting.cache, this.#addressOf(recipe), keep.holding, run.classes);
    const writer = keep.copy && new CopyWriter(run.store, this.#copyUrl(recipe, keep.copy.folder));
    let wanted: boolean | undefined;
    const isWanted = (): boolean => {
      wanted ??= !keep.onlyAfterCalls || run.madeCalls;
      return wanted;
    };
    try {
      for await (const batch of records) {
        if (batch.length === 0) continue;
        // Encoded before the batch goes on, so that later functions cannot change what is stored.
        let block: Buffer | undefined;
        const encoded = (): Buffer => {
          block ??= encodeBlock(batch, run.classes);
          return block;
        };
        if (isWanted()) await Promise.all([builder?.add(batch, encoded), writer?.add(encoded())]);
        yield batch;
      }
      if (!isWanted()) return;
      const id = stored?.id ?? String(run.task.id);
      const copy = await writer?.finish();
      await builder?.finish(id);
      const held = this.#findHeld(recipe, id);
      this.#made.set(recipe, { id, copy: copy ?? stored?.copy });
      if (held || copy) this.kept.push({ node, partition, id, held, copy });
    } finally {
      await Promise.allSettled([builder?.abandon(), writer?.abandon()]);
    }
  }

  #findHeld(recipe: Recipe, id: string): boolean {
    const { setting, classes, stage } = this.#run;
    const block = setting.cache.get(this.#addressOf(recipe), id);
    // Live instances made before the context's bundle grew belong to classes that have since been defined anew.
    const outdated =
      block?.content.form === "objects" && block.content.classes !== classes && stage.plan.classes.length > 0;
    if (!block || outdated) return false;
    this.#held.set(recipe, block);
    return true;
  }

  #addressOf({ node, partition }: Recipe): BlockAddress {
    return { context: this.#run.setting.context.id, node, partition };
  }

  #copyUrl({ node, partition }: Recipe, folder: string | undefined): string {
    const { keys, task, setting } = this.#run;
    if (!folder) return keys.blockCopy(node, partition, task.id);
    return joinUrl(folder, `part-${String(partition).padStart(5, "0")}-${setting.context.id}-${task.id}`);
  }
}

function missingBlock({ node, partition }: Recipe, { id }: BlockRef): MissingInput {
  return { kind: "block", node, partition, id };
}
