import Big from "big.js";

const rate = new Big("0.1");

export const run = (text) => Big(text).plus(rate).toFixed(2);
export const input = "0.2";
export const expected = "0.30";
