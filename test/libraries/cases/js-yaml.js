import * as yaml from "js-yaml";

const defaults = yaml.load("b: 2");

export const run = (text) => yaml.dump({ ...yaml.load(text), ...defaults });
export const input = "a: 1";
export const expected = "a: 1\nb: 2\n";
