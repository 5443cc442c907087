import type { LogChunk } from "../plan/invocation.ts";

const MAX_LOG_CHARS = 32 * 1024;

/** Collects what user code prints, to go back to the driver with the reply. */
export class ConsoleCapture {
  #chunks: LogChunk[] = [];
  #chars = 0;

  /** Replaces the global console's methods. Lambda's own would write past the streams, straight to its log. */
  install(isUnwanted: () => boolean): void {
    for (const stream of ["stdout", "stderr"] as const) {
      process[stream].write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
        if (!isUnwanted()) this.#add(stream, chunk.toString());
        const done = rest.at(-1);
        if (typeof done === "function") process.nextTick(done);
        return true;
      };
    }
    const { stdout, stderr } = process;
    Object.assign(console, new console.Console({ stdout, stderr, colorMode: false }));
  }

  take(): LogChunk[] {
    const chunks = this.#chunks;
    const dropped = this.#chars - MAX_LOG_CHARS;
    if (dropped > 0) chunks.push({ stream: "stderr", text: `\n[hibana] ${dropped} more characters were dropped\n` });
    [this.#chunks, this.#chars] = [[], 0];
    return chunks;
  }

  #add(stream: LogChunk["stream"], text: string): void {
    const room = MAX_LOG_CHARS - this.#chars;
    if (room > 0) this.#chunks.push({ stream, text: text.slice(0, room) });
    this.#chars += text.length;
  }
}
