import type { Batches } from "../../core/batches.ts";
import type { ClassRegistry } from "../../core/class-registry.ts";
import type { SaveSpec, WrittenPart } from "../../plan/save.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import { loadEncoder } from "./encoders.ts";
import { TypedFields } from "./fit-schema.ts";
import { PartFiles, type PartId } from "./part-files.ts";
import { PartitionedFiles } from "./partitioned-files.ts";

export interface WriteContext {
  readonly store: ObjectStore;
  readonly classes: ClassRegistry;
  readonly signal: AbortSignal;
}

/** Writes one partition out of sight, for the driver to publish. If it fails, it leaves nothing behind. */
export async function writePart(
  spec: SaveSpec,
  part: PartId,
  input: Batches,
  { store, classes, signal }: WriteContext,
): Promise<WrittenPart> {
  const files = new PartFiles(spec, part, store, await loadEncoder(spec, classes));
  const partitioned = spec.partitionBy.length > 0 ? new PartitionedFiles(spec, files, classes) : undefined;
  const typedFields = new TypedFields(spec.typedFields);
  try {
    let records = 0;
    for await (const batch of input) {
      signal.throwIfAborted();
      records += batch.length;
      typedFields.check(batch);
      if (batch.length > 0) await (partitioned?.write(batch) ?? files.write("", batch));
    }
    signal.throwIfAborted();
    if (partitioned !== undefined) await partitioned.finish(signal);
    else if (records > 0 || writesEmptyPart(spec, part)) await files.close("");
    signal.throwIfAborted();
    return {
      records,
      files: files.written,
      partitionFieldsSeen: [...(partitioned?.fieldsSeen ?? [])],
      typedFieldsSeen: [...typedFields.seen],
    };
  } catch (error) {
    await files.abort();
    throw error;
  } finally {
    await partitioned?.close();
  }
}

/** An empty partition still gets its file, but in JSON Lines only the first does: Arrow refuses an empty one. */
function writesEmptyPart({ format }: SaveSpec, { partition, piece }: PartId): boolean {
  return piece === 0 && (format !== "json" || partition === 0);
}
