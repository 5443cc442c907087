import { JSONPath } from "jsonpath-plus";

export const run = (json) => JSONPath({ path: "$.books[?(@.price < 10)].title", json });
export const input = {
  books: [
    { title: "a", price: 5 },
    { title: "b", price: 15 },
  ],
};
export const expected = ["a"];
