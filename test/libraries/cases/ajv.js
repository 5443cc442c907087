import Ajv from "ajv";

const ajv = new Ajv();
const schema = { type: "object", properties: { foo: { type: "integer" } }, required: ["foo"] };
const validate = ajv.compile(schema);

export const run = (row) => (validate(row) ? "valid" : validate.errors[0].message);
export const input = { foo: "1" };
export const expected = "must be integer";
