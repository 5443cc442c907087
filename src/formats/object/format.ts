import type { FileFormat } from "../file-format.ts";
import { FILE_RULES } from "../read/option-rules.ts";
import { openExpanded } from "../read/text-content.ts";
import { objectFileEncoder, readObjectFile } from "./object-file.ts";

export const OBJECT: FileFormat = {
  optionRules: FILE_RULES,
  hasFields: false,

  async *read(_scan, _split, file, { classes }) {
    if (file.size === 0) return;
    const { bytes } = await openExpanded(file);
    try {
      yield* readObjectFile(bytes, file.path, classes);
    } finally {
      await bytes.close();
    }
  },

  writer: {
    extension: ".objects",
    options: [],
    compressions: ["none", "gzip"],
    compressesBlocks: true,
    keepsPartitionFields: true,
    loadEncoder: async (spec, classes) => () => objectFileEncoder(classes, spec.compression !== "none"),
  },
};
