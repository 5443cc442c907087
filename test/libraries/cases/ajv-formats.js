import Ajv from "ajv";
import addFormats from "ajv-formats";

const ajv = new Ajv({ allErrors: true });
addFormats(ajv);
const validate = ajv.compile({ type: "string", format: "date" });

export const run = (texts) => texts.map((text) => validate(text));
export const input = ["2020-02-29", "2021-02-29"];
export const expected = [true, false];
