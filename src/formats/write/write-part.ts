import type { Batches } from "../../core/batches.ts";
import type { ClassRegistry } from "../../core/class-registry.ts";
import { checkExpansion } from "../../core/shared-references.ts";
import { type SaveSpec, takesCarriedRows, type WrittenPart } from "../../plan/save.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import { wholeRecords } from "../carried-rows.ts";
import { writerOf } from "../formats.ts";
import { Drafts } from "./drafts.ts";
import { CANNOT_SAVE_RECORD } from "./field-errors.ts";
import { TypedFields } from "./fit-schema.ts";
import { hasCollections } from "./leaf-types.ts";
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
  const drafts = spec.inference && new Drafts(spec, spec.inference, part, { store, classes });
  const files = drafts
    ? new PartFiles(spec, part, { store, classes }, drafts.newEncoder.bind(drafts), drafts.openWriter.bind(drafts))
    : new PartFiles(spec, part, { store, classes }, await writerOf(spec).loadEncoder(spec, classes));
  const partitioned = spec.partitionBy.length > 0 ? new PartitionedFiles(spec, files, classes) : undefined;
  const typedFields = new TypedFields(spec.typedFields);
  const mayExpand = hasCollections([...(spec.fields ?? []), ...spec.typedFields]);
  const mayCarry = takesCarriedRows(spec);
  try {
    let records = 0;
    for await (const given of partitioned ? input : files.lookingAhead(input)) {
      signal.throwIfAborted();
      records += given.length;
      if (mayCarry && (await files.copy(given))) continue;
      const batch = mayCarry ? wholeRecords(given) : given;
      await drafts?.observe(batch);
      if (mayExpand || drafts?.guess?.hasCollections) {
        for (const record of batch) checkExpansion(record, CANNOT_SAVE_RECORD);
      }
      typedFields.check(batch);
      if (batch.length > 0) await (partitioned?.write(batch) ?? files.write("", batch));
    }
    signal.throwIfAborted();
    if (partitioned !== undefined) await partitioned.finish(signal);
    else if (records > 0 || writesEmptyPart(spec, part)) await files.close("");
    const held = await files.finish();
    signal.throwIfAborted();
    return {
      records,
      files: files.written,
      held,
      partitionFieldsSeen: [...(partitioned?.fieldsSeen ?? [])],
      typedFieldsSeen: [...typedFields.seen],
      ...(drafts && { drafted: drafts.report(files.written) }),
    };
  } catch (error) {
    await files.abort();
    throw error;
  } finally {
    await partitioned?.close();
  }
}

/** In most formats, an empty partition still gets its file, unless small outputs are gathered. */
function writesEmptyPart({ format, gathering }: SaveSpec, { partition, piece }: PartId): boolean {
  return gathering === undefined && piece === 0 && (!writerOf({ format }).omitsEmptyParts || partition === 0);
}
