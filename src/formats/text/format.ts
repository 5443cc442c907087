import type { FileFormat } from "../file-format.ts";
import { readByLines } from "../read/line-format.ts";
import { TEXT_RULES } from "../read/option-rules.ts";
import { textEncoder } from "./encoder.ts";
import { textRecords } from "./records.ts";

export const TEXT: FileFormat = {
  optionRules: TEXT_RULES,
  hasFields: false,

  ...readByLines({
    layoutOf: async (layout) => layout,
    records: (open, { options }, reject) => textRecords(open, options, reject),
  }),

  writer: {
    extension: "",
    options: [],
    compressions: ["none", "gzip"],
    loadEncoder: async (spec) => () => textEncoder(spec.partitionBy.length > 0),
  },
};
