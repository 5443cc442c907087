import { BlockBuilder } from "../../cache/block-builder.ts";
import type { BlockAddress, HeldBlock } from "../../cache/block-cache.ts";
import { readContent } from "../../cache/block-content.ts";
import { encodeBlock, openBlock } from "../../codec/block.ts";
import type { Batch, Batches, LazyBatch, LoopInput } from "../../core/batches.ts";
import { hasCode } from "../../core/errors.ts";
import { CopyWriter, readCopy } from "../../formats/stored-copy.ts";
import type { CachePolicy } from "../../plan/persistence.ts";
import type { BlockRef, Keep, Recipe } from "../../plan/task.ts";
import type { KeptBlock, MissingInput } from "../../plan/task-outcome.ts";
import { InputMissing } from "../outcome-of-error.ts";
import type { TaskRun } from "./task-run.ts";

/** Reads the persisted partitions that a task needs, and stores those that it computes. */
export class StoredPartitions {
  readonly kept: KeptBlock[] = [];
  readonly #run: TaskRun;
  readonly #held = new Map<Recipe, HeldBlock>();
  /** What this task has stored, for when its lineage reaches the same partition twice. */
  readonly #made = new Map<Recipe, BlockRef>();
  /** These partitions are being stored, and have not been read to the end. */
  readonly #unfinished = new Map<Recipe, AsyncGenerator<Batch>>();
  readonly #opened = new Set<Recipe>();
  readonly #storedFirst = new Map<Recipe, Promise<void>>();
  #readings?: Map<Recipe, number>;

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
    const isFirstReader = !this.#opened.has(recipe);
    this.#opened.add(recipe);
    const records = (): Batches => this.#readOrCompute(recipe, compute);
    if (isFirstReader) {
      const keep = this.#countAndPlanKeep(recipe);
      if (!keep) return yield* records();
      const storing = this.#store(recipe, keep, records());
      this.#unfinished.set(recipe, storing);
      if (keep.onlyAfterCalls || !this.#isReadTwice(recipe)) return yield* this.#handOn(recipe, storing);
      // Its readers may go side by side, as in `a.zip(a)`, so it is stored before any of them starts.
      this.#storedFirst.set(recipe, this.#finish(recipe, storing));
    }
    await this.#storedFirst.get(recipe);
    yield* records();
  }

  /** The blocks of a partition that is held as bytes, for a loop that builds each record as it takes it. */
  openLazily(recipe: Recipe): LoopInput | undefined {
    const content = this.#held.get(recipe)?.content;
    if (content?.form !== "bytes" || recipe.keep?.copy || !recipe.stored) return undefined;
    return this.#openBlocks(recipe, content.blocks);
  }

  async *#openBlocks(recipe: Recipe, blocks: readonly Uint8Array[]): AsyncGenerator<Batch | LazyBatch> {
    if (!this.#opened.has(recipe)) this.#run.metrics.cacheHits++;
    this.#opened.add(recipe);
    for (const block of blocks) {
      await this.#run.checkCancelled();
      yield openBlock(block, this.#run.classes);
    }
  }

  /** A partition is stored whole even if the action wanted only its first records. */
  async finishUnread(): Promise<void> {
    for (const [recipe, storing] of this.#unfinished)
      await (this.#storedFirst.get(recipe) ?? this.#finish(recipe, storing));
  }

  /** Runs when the task ends. What is half stored is given up, and what it read may be evicted again. */
  async abandon(): Promise<void> {
    try {
      for (const storing of this.#unfinished.values()) await storing.return(undefined);
    } finally {
      for (const block of this.#held.values()) block.readers--;
      this.#held.clear();
    }
  }

  /** Counts a hit or a miss, and says what is still to be stored. */
  #countAndPlanKeep(recipe: Recipe): Keep | undefined {
    const { metrics } = this.#run;
    const isHeld = this.#held.has(recipe);
    const cachePolicy = isHeld ? undefined : recipe.keep?.cachePolicy;
    if (isHeld) metrics.cacheHits++;
    else if (cachePolicy || recipe.stored) metrics.cacheMisses++;
    return cachePolicy || recipe.keep?.copy ? { ...recipe.keep, cachePolicy } : undefined;
  }

  #isReadTwice(recipe: Recipe): boolean {
    this.#readings ??= readingsOf(this.#run.task.recipes);
    return (this.#readings.get(recipe) ?? 0) > 1;
  }

  /** `yield*` would close `storing` on an early exit, and `finishUnread` must go on from there. */
  async *#handOn(recipe: Recipe, storing: AsyncGenerator<Batch>): AsyncGenerator<Batch> {
    for (let next = await storing.next(); !next.done; next = await storing.next()) yield next.value;
    this.#unfinished.delete(recipe);
  }

  async #finish(recipe: Recipe, storing: AsyncGenerator<Batch>): Promise<void> {
    for await (const _ of storing) await this.#run.checkCancelled();
    this.#unfinished.delete(recipe);
  }

  #readOrCompute(recipe: Recipe, compute: () => Batches): Batches {
    const block = this.#made.get(recipe) ?? recipe.stored;
    const held = this.#held.get(recipe);
    return block && (held || block.copy) ? this.#read(recipe, block, held) : compute();
  }

  async *#read(recipe: Recipe, block: BlockRef, held: HeldBlock | undefined): AsyncGenerator<Batch> {
    const run = this.#run;
    try {
      const records = held
        ? readContent(held.content, run.store, run.classes)
        : block.copy && readCopy(block.copy, run);
      for await (const batch of records ?? []) {
        await run.checkCancelled();
        yield batch;
      }
    } catch (error) {
      if (!hasCode(error, "NOT_FOUND", "CORRUPT")) throw error;
      if (held) await run.setting.cache.dropAt(held);
      // With only this worker's file gone, the next attempt reads the copy.
      throw new InputMissing(held && block.copy ? [] : [missingBlock(recipe, block)]);
    }
  }

  async *#store(recipe: Recipe, keep: Keep, records: Batches): AsyncGenerator<Batch> {
    const run = this.#run;
    const { node, partition, stored } = recipe;
    const builder = keep.cachePolicy && (await this.#beginBlock(recipe, keep.cachePolicy));
    let writer = keep.copy && new CopyWriter(run.store, this.#copyUrl(recipe, keep.copy.folder));
    let wanted: boolean | undefined;
    const isWanted = (): boolean => {
      wanted ??= !keep.onlyAfterCalls || run.madeCalls;
      return wanted;
    };
    try {
      for await (const batch of records) {
        if (batch.length === 0) continue;
        // The batch is encoded before it goes on, so that later functions cannot change what is stored.
        let block: Buffer | undefined;
        const encoded = (): Buffer => {
          block ??= encodeBlock(batch, run.classes);
          return block;
        };
        if (writer && keep.copy?.ifStorable && !succeeds(encoded)) {
          await writer.abandon();
          writer = undefined;
        }
        if (isWanted()) {
          await writer?.add(encoded());
          await builder?.add(batch, encoded);
        }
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

  async #beginBlock(recipe: Recipe, cachePolicy: CachePolicy): Promise<BlockBuilder> {
    const { setting, classes } = this.#run;
    const address = this.#addressOf(recipe);
    // An outdated block of the same partition would take the room of its successor, which may not evict it.
    await setting.cache.dropAt(address);
    return new BlockBuilder(setting.cache, { ...address, cachePolicy }, classes);
  }

  #findHeld(recipe: Recipe, id: string): boolean {
    if (this.#held.has(recipe)) return true;
    const { setting, classes, stage } = this.#run;
    const block = setting.cache.get(this.#addressOf(recipe), id);
    // Live instances made before the context's bundle grew belong to classes that have since been defined anew.
    const outdated =
      block?.content.form === "objects" && block.content.classes !== classes && stage.plan.classes.length > 0;
    if (!block || outdated) return false;
    block.cachePolicy = recipe.keep?.cachePolicy ?? block.cachePolicy;
    block.readers++;
    this.#held.set(recipe, block);
    return true;
  }

  #addressOf({ node, partition }: Recipe): BlockAddress {
    return { context: this.#run.setting.context.id, node, partition };
  }

  #copyUrl({ node, partition }: Recipe, folder: string | undefined): string {
    const { keys, task } = this.#run;
    return folder ? keys.checkpointPart(folder, node, partition, task.id) : keys.blockCopy(node, partition, task.id);
  }
}

/** How many times the task opens each recipe, if each one that is kept is computed once. */
function readingsOf(recipes: readonly Recipe[]): Map<Recipe, number> {
  const readings = new Map<Recipe, number>();
  for (const recipe of recipes.toReversed()) {
    const isKept = recipe.keep && !recipe.keep.onlyAfterCalls;
    const computations = isKept ? 1 : (readings.get(recipe) ?? 1);
    for (const input of recipe.inputs) readings.set(recipes[input], (readings.get(recipes[input]) ?? 0) + computations);
  }
  return readings;
}

function succeeds(encode: () => unknown): boolean {
  try {
    encode();
    return true;
  } catch (error) {
    if (hasCode(error, "BAD_VALUE")) return false;
    throw error;
  }
}

function missingBlock({ node, partition }: Recipe, { id }: BlockRef): MissingInput {
  return { kind: "block", node, partition, id };
}
