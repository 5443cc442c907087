import { BlockBuilder } from "../../cache/block-builder.ts";
import type { BlockAddress, HeldBlock } from "../../cache/block-cache.ts";
import { readContent } from "../../cache/block-content.ts";
import { encodeBlock, openBlock } from "../../codec/block.ts";
import type { Batch, Batches, LazyBatch, LazyBatches } from "../../core/batches.ts";
import { HibanaError, hasCode } from "../../core/errors.ts";
import { CopyWriter, readCopy } from "../../formats/stored-copy.ts";
import type { CachePolicy } from "../../plan/persistence.ts";
import type { BlockRef, Keep, Recipe } from "../../plan/task.ts";
import type { KeptBlock, MissingInput } from "../../plan/task-outcome.ts";
import { InputMissing } from "../outcome-of-error.ts";
import type { TaskRun } from "./task-run.ts";
import { UnstorableChecksum } from "./unstorable-checksum.ts";

/** Reads the persisted partitions that a task needs, and stores those that it computes. */
export class StoredPartitions {
  readonly kept: KeptBlock[] = [];
  readonly #run: TaskRun;
  readonly #held = new Map<Recipe, HeldBlock>();
  /** What this task has stored, for when its lineage reaches the same partition twice. */
  readonly #made = new Map<Recipe, BlockRef & { readonly checksum?: string }>();
  /** These partitions are being stored or compared, and have not been read to the end. */
  readonly #unfinished = new Set<AsyncGenerator<Batch>>();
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
      if (keep.onlyAfterCalls || !this.#isReadTwice(recipe)) return yield* this.#handOn(storing);
      // Its readers may go side by side, as in `a.zip(a)`, so it is stored before any of them starts.
      this.#storedFirst.set(recipe, this.#finish(storing));
    }
    await this.#storedFirst.get(recipe);
    yield* records();
  }

  /** The blocks of a partition that is held as bytes, for a loop that builds each record as it takes it. */
  openLazily(recipe: Recipe): LazyBatches | undefined {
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
    await Promise.all(this.#storedFirst.values());
    for (const records of this.#unfinished) await this.#finish(records);
  }

  /** Runs when the task ends. What is half stored is given up, and what it read may be evicted again. */
  async abandon(): Promise<void> {
    try {
      for (const records of this.#unfinished) await records.return(undefined);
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

  /** `yield*` would close `records` on an early exit, and `finishUnread` must go on from there. */
  async *#handOn(records: AsyncGenerator<Batch>): AsyncGenerator<Batch> {
    this.#unfinished.add(records);
    for (let next = await records.next(); !next.done; next = await records.next()) yield next.value;
    this.#unfinished.delete(records);
  }

  async #finish(records: AsyncGenerator<Batch>): Promise<void> {
    for await (const _ of this.#handOn(records)) await this.#run.checkCancelled();
  }

  #readOrCompute(recipe: Recipe, compute: () => Batches): Batches {
    const made = this.#made.get(recipe);
    const block = made ?? recipe.stored;
    const held = this.#held.get(recipe);
    if (block && (held || block.copy)) return this.#read(recipe, block, held);
    const checksum = made?.checksum ?? recipe.keep?.checksum;
    return checksum ? this.#handOn(this.#compare(recipe, compute(), checksum)) : compute();
  }

  async *#compare(recipe: Recipe, records: Batches, expected: string): AsyncGenerator<Batch> {
    const checksum = await this.#beginChecksum();
    for await (const batch of records) {
      checksum.add(batch);
      yield batch;
    }
    if (checksum.value === expected) return;
    throw new HibanaError(
      "BAD_VALUE",
      `The records of a ${this.#run.stage.node(recipe.node).operator} were needed twice, and differed the second time, ` +
        "as they do after random numbers or the clock. They could not be stored instead, because they hold a " +
        "function or a library's object. Convert that to plain data.",
    );
  }

  /** A checksum takes over from a copy once records prove unstorable. It covers what has been written, too. */
  async #beginChecksum(written?: CopyWriter): Promise<UnstorableChecksum> {
    const checksum = new UnstorableChecksum(this.#run.classes);
    if (written) for await (const batch of readCopy(await written.finish(), this.#run)) checksum.add(batch);
    return checksum;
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
    let checksum: UnstorableChecksum | undefined;
    let isBegun = false;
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
          checksum = await this.#beginChecksum(isBegun ? writer : undefined);
          await writer.abandon();
          writer = undefined;
        }
        isBegun = true;
        checksum?.add(batch);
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
      this.#made.set(recipe, { id, copy: copy ?? stored?.copy, checksum: checksum?.value });
      if (held || copy || checksum) this.kept.push({ node, partition, id, held, copy, checksum: checksum?.value });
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
