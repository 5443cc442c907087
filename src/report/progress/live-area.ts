const CSI = "\x1b[";
const ERASE_BELOW = `${CSI}J`;
const ERASE_LINE = `${CSI}2K`;
/** This code moves down a line and, unlike a newline, keeps the column. At the bottom it scrolls. */
const LINE_DOWN = "\x1bD";
const [SAVE_CURSOR, RESTORE_CURSOR] = ["\x1b7", "\x1b8"];
const [WRAP_OFF, WRAP_ON] = [`${CSI}?7l`, `${CSI}?7h`];

/**
 * Lines on stderr that are redrawn in place. They lie below the cursor, which stays where the program left it,
 * so they never overwrite its output, not even half a line. Its next write takes them away first.
 */
export class LiveArea {
  /** This function is set while there are lines on the screen. */
  #stopYielding?: () => void;

  draw(lines: readonly string[]): void {
    this.#release();
    const makeRoom = `${LINE_DOWN.repeat(lines.length)}${CSI}${lines.length}A`;
    // With wrapping off, each line takes one row whatever the width of its characters.
    const rows = lines.map((line) => `${LINE_DOWN}\r${ERASE_LINE}${line}`).join("");
    process.stderr.write(`${makeRoom}${SAVE_CURSOR}${WRAP_OFF}${rows}${ERASE_BELOW}${WRAP_ON}${RESTORE_CURSOR}`);
    this.#yieldToOutput();
  }

  readonly erase = (): void => {
    if (!this.#stopYielding) return;
    this.#release();
    process.stderr.write(ERASE_BELOW);
  };

  #release(): void {
    this.#stopYielding?.();
    this.#stopYielding = undefined;
  }

  #yieldToOutput(): void {
    const terminals = [process.stdout, process.stderr].filter((stream) => stream.isTTY);
    const restorers = terminals.map((stream) => beforeWrites(stream, this.erase));
    // An uncaught error is printed without passing through the streams.
    process.on("exit", this.erase).on("uncaughtExceptionMonitor", this.erase);
    this.#stopYielding = () => {
      for (const restore of restorers) restore();
      process.off("exit", this.erase).off("uncaughtExceptionMonitor", this.erase);
    };
  }
}

/** Returns the function that undoes it. If the program has wrapped `write` since, its wrapper is left in place. */
function beforeWrites(stream: NodeJS.WriteStream, listener: () => void): () => void {
  const { write } = stream;
  const wrapper = (...args: unknown[]): boolean => {
    listener();
    return Reflect.apply(write, stream, args);
  };
  stream.write = wrapper;
  return () => {
    if (stream.write === wrapper) stream.write = write;
  };
}
