import { camelCase } from "lodash-es";

export const run = camelCase;
export const input = "first name";
export const expected = "firstName";
