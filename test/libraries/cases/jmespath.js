import jmespath from "jmespath";

export const run = (json) => jmespath.search(json, "foo[?age > `30`].age");
export const input = { foo: [{ age: 20 }, { age: 35 }] };
export const expected = [35];
