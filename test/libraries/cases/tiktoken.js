import { get_encoding } from "tiktoken";

const encoding = get_encoding("cl100k_base");

export const run = (text) => [...encoding.encode(text)];
export const input = "hello world";
export const expected = [15339, 1917];
