import * as R from "ramda";

const total = R.pipe(R.filter(R.propEq(true, "paid")), R.map(R.prop("n")), R.sum);

export const run = (rows) => total(rows);
export const input = [
  { paid: true, n: 2 },
  { paid: false, n: 3 },
];
export const expected = 2;
