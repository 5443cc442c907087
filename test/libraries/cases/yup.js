import { date, number, object, string } from "yup";

const userSchema = object({
  id: string().uuid(),
  age: number().required().positive().integer(),
  createdOn: date().default(() => new Date()),
});

export const run = async (row) => (await userSchema.validate(row)).age;
export const input = { age: "24" };
export const expected = 24;
