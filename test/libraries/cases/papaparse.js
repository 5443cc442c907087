import Papa from "papaparse";

export const run = (text) =>
  Papa.unparse(Papa.parse(text, { header: true, dynamicTyping: true }).data, { delimiter: ";" });
export const input = "a,b\n1,x";
export const expected = "a;b\r\n1;x";
