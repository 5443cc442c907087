import BigNumber from "bignumber.js";

const rate = new BigNumber("0.1");

export const run = (text) => rate.plus(text).toFormat(2);
export const input = "1000.2";
export const expected = "1,000.30";
