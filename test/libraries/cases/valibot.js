import * as v from "valibot";

const Login = v.object({ id: v.pipe(v.string(), v.uuid()), email: v.pipe(v.string(), v.email()) });

export const run = (row) => v.safeParse(Login, row).issues.map((issue) => issue.type);
export const input = { id: "7", email: "ada@example.com" };
export const expected = ["uuid"];
