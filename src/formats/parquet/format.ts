import { MB } from "../../core/units.ts";
import type { FileFormat } from "../file-format.ts";
import { FILE_RULES, FLAG, oneOf, STRINGS, TEXT_RULES } from "../read/option-rules.ts";
import { SCALAR_TYPES } from "../write/scalar-types.ts";
import { parquetDrafts } from "./drafts.ts";

const ROW_GROUP_BYTES = 64 * MB;
/** With `partitionBy`, several files are open at once. */
const SHARED_ROW_GROUP_BYTES = 16 * MB;

/** The rest of this folder is loaded on demand, so that a job without Parquet does not wait for it. */
export const PARQUET: FileFormat = {
  optionRules: {
    ...FILE_RULES,
    columns: STRINGS,
    onInvalidBytes: TEXT_RULES.onInvalidBytes,
    decimals: oneOf("exact", "number", "string"),
    timestamps: oneOf("exact", "date", "string"),
    calendar: oneOf("auto", "julian", "gregorian"),
    mergeSchema: FLAG,
    folderColumns: FLAG,
  },
  hasFields: true,
  otherFolderValues: ({ columns }, name) => (columns?.includes(name) === false ? [undefined] : []),
  needsEveryFile: ({ mergeSchema = true }) => mergeSchema,

  async prepare(scan, files, source) {
    const { withMergedSchema } = await import("./merge.ts");
    return withMergedSchema(scan.options, files, source);
  },

  async declaredSchemas(scan, source) {
    const { declaredSchemas } = await import("./merge.ts");
    return declaredSchemas(scan.options, source);
  },

  async cut(_scan, whole, file, offsets) {
    const { cutAtRowGroups } = await import("./splits.ts");
    return cutAtRowGroups(whole, file, offsets);
  },

  async *read(scan, split, file, context) {
    const { parquetRecords } = await import("./records.ts");
    yield* parquetRecords(scan, split, file, context);
  },

  async summarize(store, scan, splits) {
    const { summarize } = await import("./selection.ts");
    return summarize(store, scan, splits);
  },

  writer: {
    extension: ".parquet",
    options: ["schema", "types"],
    compressions: ["snappy", "gzip", "none"],
    compressesBlocks: true,
    columns: { areFixed: true, areFlat: false, scalarTypes: SCALAR_TYPES },
    async readSchema(file) {
      const { fieldsOfFile } = await import("./merge.ts");
      return { fields: await fieldsOfFile(file) };
    },
    drafts: parquetDrafts((...request) => PARQUET.read(...request)),
    async loadEncoder(spec) {
      const { ParquetEncoder } = await import("./encoder.ts");
      const rowGroupBytes = spec.partitionBy.length > 0 ? SHARED_ROW_GROUP_BYTES : ROW_GROUP_BYTES;
      return () => new ParquetEncoder(spec.fields ?? [], spec.compression, rowGroupBytes);
    },
  },
};
