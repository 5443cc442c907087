import _ from "lodash";
import fp from "lodash/fp.js";

const greet = _.template("Hello <%= name %>");
const total = fp.flow(fp.map("n"), fp.sum);

export const run = (row) => [greet(row), total(row.items), _.chain(row.items).map("n").max().value()];
export const input = { name: "Ada", items: [{ n: 1 }, { n: 2 }] };
export const expected = ["Hello Ada", 3, 2];
