import type { MissingInput } from "../plan/task-outcome.ts";

/** Something that the driver said exists does not. The driver can make it again. */
export class InputMissing extends Error {
  readonly missing: readonly MissingInput[];

  constructor(missing: readonly MissingInput[]) {
    super("A task's input is missing");
    this.missing = missing;
  }
}
