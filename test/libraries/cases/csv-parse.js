import { parse } from "csv-parse/sync";

export const run = (text) => parse(text, { columns: true, skip_empty_lines: true });
export const input = "a,b\n\n1,x";
export const expected = [{ a: "1", b: "x" }];
