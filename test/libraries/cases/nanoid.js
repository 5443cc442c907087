import { customAlphabet, nanoid } from "nanoid";

export const runId = nanoid();
const shortId = customAlphabet("1234567890abcdef", 10);

export const run = () => [shortId().length, new Set([shortId(), shortId()]).size, runId.length];
export const input = 0;
export const expected = [10, 2, 21];
