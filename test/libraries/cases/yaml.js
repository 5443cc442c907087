import YAML, { parse } from "yaml";

export const run = (text) => YAML.stringify(parse(text).a);
export const input = "a: [1, 2]";
export const expected = "- 1\n- 2\n";
