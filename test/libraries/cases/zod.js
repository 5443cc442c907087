import { randomUUID } from "node:crypto";
import * as z from "zod";

const Id = z.uuid();
const Event = z.object({
  id: z.uuid(),
  parent: Id.default(() => randomUUID()),
  code: z.nanoid().optional(),
  at: z.coerce.date().refine((date) => date.getTime() < Date.now()),
});

export const run = (row) => [Event.safeParse(row).success, Event.safeParse({ ...row, id: "7" }).success];
export const input = { id: "9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d", at: "2020-01-01" };
export const expected = [true, false];
