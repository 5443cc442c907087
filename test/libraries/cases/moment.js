import moment from "moment";

const start = moment.utc("2020-01-01");

export const run = (text) => [
  moment.utc(text, "DD/MM/YYYY").format("MMMM Do"),
  moment.utc(text, "DD/MM/YYYY").from(start),
];
export const input = "29/02/2020";
export const expected = ["February 29th", "in 2 months"];
