import Decimal from "decimal.js";

const rate = new Decimal("0.1");
const Short = Decimal.clone({ precision: 5 });

export const run = (text) => [rate.plus(text).toString(), new Short(1).div(3).toString()];
export const input = "0.2";
export const expected = ["0.3", "0.33333"];
