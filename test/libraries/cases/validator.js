import validator from "validator";

export const run = (text) => [validator.isEmail(text), validator.isUUID(text), validator.normalizeEmail(text)];
export const input = "Foo@Bar.com";
export const expected = [true, false, "foo@bar.com"];
