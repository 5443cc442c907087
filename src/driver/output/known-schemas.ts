import { formatOf, writerOf } from "../../formats/formats.ts";
import type { FileScan, FileSplit } from "../../plan/file-scan.ts";
import type { Field, KnownSchemas } from "../../plan/save.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import type { SaveSettings } from "./save-options.ts";

/** One of a job's file sources. */
export interface InputScan {
  readonly scan: FileScan;
  readonly listFiles: () => Promise<readonly FileSplit[]>;
}

/** Gathers the types that a save's options declare, and those that its inputs have. */
export async function knownSchemas(
  { format, fields, typedFields }: SaveSettings,
  store: ObjectStore,
  scans: readonly InputScan[],
  signal?: AbortSignal,
): Promise<KnownSchemas> {
  if (fields !== undefined || !writerOf({ format }).columns) return { inputs: [], declared: fields ?? [] };
  const distinct = new Map<string, Field[]>();
  for (const { scan, listFiles } of scans) {
    const schemas = await formatOf(scan).declaredSchemas?.(scan, { store, signal, all: listFiles });
    for (const schema of schemas ?? []) distinct.set(JSON.stringify(schema), schema);
  }
  // Footers arrive in any order, which must not show in the result.
  const inputs = [...distinct.keys()].sort().map((key) => distinct.get(key) as Field[]);
  return { inputs, declared: typedFields };
}
