import type { Batches } from "../../core/batches.ts";
import type { GatheredFile, SaveSpec, WrittenFile } from "../../plan/save.ts";
import { inParallel, REQUESTS_IN_FLIGHT } from "../../storage/in-parallel.ts";
import { writeFinalFiles } from "./final-files.ts";
import { readHeld } from "./held-outputs.ts";
import type { WriteContext } from "./write-part.ts";

const OPEN_FILES = 4;

/** Writes out of sight the files that `input` describes, each a `GatheredFile`. If it fails, it leaves nothing behind. */
export async function writeGatheredFiles(
  spec: SaveSpec,
  attemptId: string,
  input: Batches,
  context: WriteContext,
): Promise<WrittenFile[]> {
  const { store, signal } = context;
  return writeFinalFiles(spec, attemptId, context, async (startFiles) => {
    async function write({ folder, partition, piece, outputs }: GatheredFile): Promise<void> {
      const files = startFiles(partition, piece);
      for (let first = 0; first < outputs.length; first += REQUESTS_IN_FLIGHT) {
        signal.throwIfAborted();
        const reads = outputs.slice(first, first + REQUESTS_IN_FLIGHT).map((output) => readHeld(store, output, signal));
        for (const content of await Promise.all(reads)) await files.writeHeld(folder, content);
      }
      await files.close(folder);
    }

    for await (const batch of input) await inParallel(batch as GatheredFile[], write, OPEN_FILES);
  });
}
