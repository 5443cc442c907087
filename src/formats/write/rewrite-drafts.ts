import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { decodeBlock } from "../../codec/block.ts";
import { readBlocks } from "../../codec/block-stream.ts";
import type { Batches } from "../../core/batches.ts";
import { NO_CLASSES } from "../../core/class-registry.ts";
import type { Draft, DraftColumns, DraftGroup, SaveSpec, WrittenFile } from "../../plan/save.ts";
import type { DraftFormat } from "../file-format.ts";
import { writerOf } from "../formats.ts";
import { writeFinalFiles } from "./final-files.ts";
import { isGzipped } from "./part-names.ts";
import type { WriteContext } from "./write-part.ts";

/** Writes the drafts of each `DraftGroup` in `input` again, with the settled columns. If it fails, it leaves nothing. */
export async function rewriteDrafts(
  spec: SaveSpec,
  attemptId: string,
  input: Batches,
  context: WriteContext,
): Promise<WrittenFile[]> {
  return writeFinalFiles(spec, attemptId, context, async (startFiles) => {
    async function rewrite({ partition, piece, columns, drafts }: DraftGroup): Promise<void> {
      const files = startFiles(partition, piece);
      for (const draft of drafts) {
        for await (const records of recordsOf(draft, columns, spec, context)) {
          context.signal.throwIfAborted();
          await files.write(draft.folder, records);
        }
        await files.close(draft.folder);
      }
    }

    for await (const groups of input) for (const group of groups) await rewrite(group as DraftGroup);
  });
}

async function* recordsOf(
  draft: Draft,
  columns: DraftColumns | undefined,
  spec: SaveSpec,
  context: WriteContext,
): Batches {
  const { url, fileBytes } = draft;
  if (columns !== undefined && draft.fileRecords > 0) {
    const chunks = (): AsyncIterable<Uint8Array> => contentOf(url, 0, fileBytes, spec, context);
    yield* (writerOf(spec).drafts as DraftFormat).read({ url, bytes: fileBytes, columns, chunks }, spec, context);
  }
  if (!draft.hasBlocks) return;
  for await (const block of readBlocks(contentOf(url, fileBytes, undefined, spec, context))) {
    yield decodeBlock(block, NO_CLASSES);
  }
}

/** Gives a range of what the draft's encoder gave, which may have been gzipped since. */
async function* contentOf(
  url: string,
  start: number,
  end: number | undefined,
  spec: SaveSpec,
  { store, signal }: WriteContext,
): AsyncGenerator<Uint8Array> {
  if (!isGzipped(spec)) return yield* store.stream(url, { start, end, signal });
  // A failure of either stream is thrown by the loop.
  const chunks: AsyncIterable<Buffer> = pipeline(
    Readable.from(store.stream(url, { signal })),
    createGunzip(),
    () => {},
  );
  let offset = 0;
  for await (const chunk of chunks) {
    yield chunk.subarray(Math.max(0, start - offset), end === undefined ? undefined : end - offset);
    offset += chunk.length;
    if (end !== undefined && offset >= end) return;
  }
}
