import Joi from "joi";

const schema = Joi.object({ id: Joi.string().uuid(), year: Joi.number().integer().min(1900) });

export const run = (row) => schema.validate(row).error.message;
export const input = { year: 1800 };
export const expected = '"year" must be greater than or equal to 1900';
