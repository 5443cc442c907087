import * as iconv from "iconv-lite";

export const run = (bytes) => iconv.decode(Buffer.from(bytes), "win1251");
export const input = [0xe4, 0xe0];
export const expected = "да";
