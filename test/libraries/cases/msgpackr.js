import { Packr, pack, unpack } from "msgpackr";

const packr = new Packr();

export const run = (row) => [unpack(pack(row)), packr.unpack(packr.pack(row))];
export const input = { a: "text" };
export const expected = [input, input];
