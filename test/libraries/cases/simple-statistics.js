import * as ss from "simple-statistics";

const line = ss.linearRegressionLine(
  ss.linearRegression([
    [0, 0],
    [1, 2],
  ]),
);

export const run = (numbers) => line(ss.median(numbers));
export const input = [1, 2, 9];
export const expected = 4;
