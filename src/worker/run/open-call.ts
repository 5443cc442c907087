// A `try` anywhere in a function stops V8 from peeling its loops, those of inlined functions included, which can
// halve their speed. So a generated loop only notes the record that it is at, and its caller catches the error.

/** Notes the record at which a function threw, and gives the error back. */
export type Blame = (error: unknown, record: unknown) => unknown;

/** The call of a user's function that a loop is in. Make one for each batch, as a young object is quicker to write to. */
export class OpenCall {
  record: unknown = undefined;
  isOpen = false;

  /** Runs a loop that writes to this call. */
  blaming<T>(blame: Blame, runLoop: () => T): T {
    try {
      return runLoop();
    } catch (error) {
      throw this.isOpen ? blame(error, this.record) : error;
    }
  }
}

/** Code that runs `statements` as a call for `record`. It needs `call` in scope. */
export function callSource(record: string, statements: string): string {
  return `call.record = ${record}; call.isOpen = true; ${statements} call.isOpen = false;`;
}
