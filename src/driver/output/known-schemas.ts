import { HibanaError } from "../../core/errors.ts";
import { FileBytes } from "../../formats/read/file-bytes.ts";
import type { InputFile } from "../../formats/read/list-inputs.ts";
import type { FileScan } from "../../plan/file-scan.ts";
import type { Field, KnownSchemas } from "../../plan/save.ts";
import { inParallel } from "../../storage/in-parallel.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import { SCALAR_TYPES } from "./declared-schema.ts";
import type { SaveSettings } from "./save-options.ts";

/** One of a job's file sources. */
export interface InputScan {
  readonly scan: FileScan;
  readonly listFiles: () => Promise<readonly InputFile[]>;
}

/** A task that needs such a file reports it. The save may not need it, since its records may be cached. */
const UNREADABLE_FILE = ["NOT_FOUND", "INPUT_CHANGED", "BAD_INPUT"];

/** Gathers the types that a save's options declare, and those that its inputs have. */
export async function knownSchemas(
  { format, fields, typedFields }: SaveSettings,
  store: ObjectStore,
  scans: readonly InputScan[],
  signal?: AbortSignal,
): Promise<KnownSchemas> {
  if (fields !== undefined || format === "text" || format === "object") return { inputs: [], declared: fields ?? [] };
  const distinct = new Map<string, Field[]>();
  const add = (schema: Field[]): void => void distinct.set(JSON.stringify(schema), schema);
  for (const { scan, listFiles } of scans) {
    const { schema, columns } = scan.options;
    if (scan.format === "csv" && schema !== undefined) {
      add(Object.entries(schema).map(([name, type]) => ({ name, type: SCALAR_TYPES[type] })));
    } else if (scan.format === "parquet") {
      // Any file may differ from the rest, so every footer is read.
      await inParallel(await listFiles(), async (file) => {
        signal?.throwIfAborted();
        const fileColumns = await parquetColumns(store, file, signal);
        add(fileColumns.filter(({ name }) => columns?.includes(name) ?? true));
      });
    }
  }
  // Footers arrive in any order, which must not show in the result.
  const inputs = [...distinct.keys()].sort().map((key) => distinct.get(key) as Field[]);
  return { inputs, declared: typedFields };
}

async function parquetColumns(store: ObjectStore, file: InputFile, signal?: AbortSignal): Promise<Field[]> {
  const { parquetSchema } = await import("hyparquet");
  const { readFooter } = await import("../../formats/parquet/footer.ts");
  const { fieldsOfGroup } = await import("../../formats/parquet/schema.ts");
  const { path, url, version, bytes } = file;
  try {
    const whole = new FileBytes(store, { path, url, version, fileBytes: bytes, start: 0, end: bytes }, signal);
    return bytes === 0 ? [] : fieldsOfGroup(parquetSchema(await readFooter(whole)));
  } catch (error) {
    if (error instanceof HibanaError && UNREADABLE_FILE.includes(error.code)) return [];
    throw error;
  }
}
