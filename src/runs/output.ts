// What a submitted program prints, kept as numbered objects, because an S3 object cannot be added to.
import { MB } from "../core/units.ts";
import type { RunStore } from "./run-store.ts";

export type Channel = "stdout" | "stderr";
export type Piece = [channel: Channel, text: string];

export const MAX_OUTPUT_CHARACTERS: number = 16 * MB;
const HIDDEN = "***";

/** Hides secrets in text, both as they are and as JSON writes them. */
export class Redactor {
  readonly #secrets: string[];

  constructor(values: readonly string[]) {
    const spellings = values.flatMap(partsOf).flatMap((value) => [value, JSON.stringify(value).slice(1, -1)]);
    this.#secrets = [...new Set(spellings)].filter(Boolean).sort((a, b) => b.length - a.length);
  }

  hide(text: string): string {
    return this.#secrets.reduce((hidden, secret) => hidden.replaceAll(secret, HIDDEN), text);
  }

  /** How much of the text can be shown now: not an end that may turn out to be the start of a secret. */
  safeLength(text: string): number {
    let safe = text.length;
    for (let start = text.length - 1; start >= 0 && start > safe - (this.#secrets[0]?.length ?? 0); start--) {
      const crossesTheCut = (secret: string): boolean =>
        start + secret.length > safe && secret.startsWith(text.slice(start, start + secret.length));
      if (this.#secrets.some(crossesTheCut)) safe = start;
    }
    return safe;
  }
}

/** Secrets Manager often holds a JSON object, of which a program uses one field, such as the password. */
function partsOf(value: string): string[] {
  try {
    const fields = value.trimStart().startsWith("{") ? Object.values(JSON.parse(value)) : [];
    return [value, ...fields.filter((field) => typeof field === "string")];
  } catch {
    return [value];
  }
}

export class OutputWriter {
  readonly #runs: RunStore;
  readonly #runId: string;
  readonly #attempt: number;
  readonly #heldBack: Record<Channel, string> = { stdout: "", stderr: "" };
  readonly #unsent: Piece[][] = [];
  #pieces: Piece[] = [];
  #objectsSent = 0;
  #characters = 0;
  redactor: Redactor = new Redactor([]);

  constructor(runs: RunStore, runId: string, attempt: number) {
    this.#runs = runs;
    this.#runId = runId;
    this.#attempt = attempt;
  }

  add(channel: Channel, text: string): void {
    if (this.#characters > MAX_OUTPUT_CHARACTERS) return;
    const all = this.#heldBack[channel] + text;
    const safe = this.redactor.safeLength(all);
    this.#heldBack[channel] = all.slice(safe);
    this.#keep(channel, all.slice(0, safe));
    this.#characters += text.length;
    if (this.#characters > MAX_OUTPUT_CHARACTERS) {
      this.#keep("stderr", `\n[hibana] The output passed ${MAX_OUTPUT_CHARACTERS / MB} MB, and the rest is dropped.\n`);
    }
  }

  /** Calls must not overlap. What fails to be sent goes unchanged with the next call, since a reader may have it. */
  async flush(): Promise<void> {
    if (this.#pieces.length > 0) this.#unsent.push(this.#pieces);
    this.#pieces = [];
    while (this.#unsent.length > 0) {
      const name = `${this.#attempt}-${String(this.#objectsSent).padStart(6, "0")}.json`;
      const url = this.#runs.urlOf(this.#runId, "output", name);
      await this.#runs.store.write(url, Buffer.from(JSON.stringify(this.#unsent[0])));
      this.#unsent.shift();
      this.#objectsSent++;
    }
  }

  close(): Promise<void> {
    if (this.#characters <= MAX_OUTPUT_CHARACTERS) {
      for (const channel of ["stdout", "stderr"] as const) this.#keep(channel, this.#heldBack[channel]);
    }
    return this.flush();
  }

  #keep(channel: Channel, text: string): void {
    if (text !== "") this.#pieces.push([channel, this.redactor.hide(text)]);
  }
}

/** Gives the output that is not in `seen`, in order, and adds it to `seen`. */
export async function* readOutput(runs: RunStore, runId: string, seen: Set<string>): AsyncGenerator<Piece> {
  for (const { url } of await runs.store.list(runs.urlOf(runId, "output"))) {
    if (seen.has(url)) continue;
    yield* JSON.parse((await runs.store.read(url)).toString()) as Piece[];
    seen.add(url);
  }
}
