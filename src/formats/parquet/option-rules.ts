import { FILE_RULES, oneOf, type Rules, STRINGS, TEXT_RULES } from "../read/option-rules.ts";

export const PARQUET_RULES: Rules = {
  ...FILE_RULES,
  columns: STRINGS,
  onInvalidBytes: TEXT_RULES.onInvalidBytes,
  decimals: oneOf("exact", "number", "string"),
  timestamps: oneOf("exact", "date", "string"),
  calendar: oneOf("auto", "julian", "gregorian"),
  mergeSchema: oneOf(true, false),
};
