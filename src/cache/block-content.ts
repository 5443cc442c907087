import { decodeBlock, encodeBlock } from "../codec/block.ts";
import { readBlocks } from "../codec/block-stream.ts";
import type { Batch } from "../core/batches.ts";
import type { ClassRegistry } from "../core/class-registry.ts";
import { copierFor } from "../kernels/record-copy.ts";
import type { ObjectStore } from "../storage/object-store.ts";

/** The form in which a worker holds a partition. `classes` are those that its live objects are instances of. */
export type BlockContent = { readonly classes: ClassRegistry } & (
  | { readonly form: "objects"; readonly batches: Batch[] }
  | { readonly form: "bytes"; readonly blocks: Uint8Array[] }
  | { readonly form: "file"; readonly url: string }
);

export type Place = "memory" | "disk";

export function placeOf(content: BlockContent): Place {
  return content.form === "file" ? "disk" : "memory";
}

/** Every form gives fresh records, so a function that changes one changes no later answer. */
export async function* readContent(
  content: BlockContent,
  store: ObjectStore,
  classes: ClassRegistry,
): AsyncGenerator<Batch> {
  if (content.form === "objects") {
    const copy = copierFor(classes);
    for (const batch of content.batches) yield batch.map(copy);
  } else if (content.form === "bytes") {
    for (const block of content.blocks) yield decodeBlock(block, classes, { trusted: true });
  } else {
    for await (const block of readBlocks(store.stream(content.url))) yield decodeBlock(block, classes);
  }
}

/** Gives the content that is in memory as the blocks that a file would hold. */
export function* encodedBlocksOf(content: BlockContent): Generator<Uint8Array> {
  if (content.form === "bytes") yield* content.blocks;
  if (content.form !== "objects") return;
  for (const batch of content.batches) yield encodeBlock(batch, content.classes);
}
