import { createHash } from "node:crypto";
import type { Batch } from "../../core/batches.ts";
import type { ClassRegistry } from "../../core/class-registry.ts";
import { describeValue } from "../revive/description.ts";

/** This many characters take about a millisecond at first, and then about 1% of a task's time. */
const CHEAP_CHARACTERS = { atFirst: 50_000, perMs: 500 };
/** Each word of a description costs as much as this many more characters. */
const CHARACTERS_PER_WORD = 10;
/** A call into the hash costs more than a word does. */
const CHARACTERS_PER_UPDATE = 16_384;

/** A checksum of some records in order. */
export class RecordsChecksum {
  readonly #hash = createHash("sha256");
  readonly #classes: ClassRegistry;
  readonly #startedAtMs = performance.now();
  #characters = 0;
  #isGivenUp = false;

  constructor(classes: ClassRegistry) {
    this.#classes = classes;
  }

  get isGivenUp(): boolean {
    return this.#isGivenUp;
  }

  get value(): string {
    return this.#hash.copy().digest("base64");
  }

  /** With `mayGiveUp`, the checksum ends once it takes a noticeable share of the time, even within a record. */
  add(records: Batch, mayGiveUp: boolean): void {
    const allowed = CHEAP_CHARACTERS.atFirst + (performance.now() - this.#startedAtMs) * CHEAP_CHARACTERS.perMs;
    let text = "";
    for (const record of records) {
      for (const word of describeValue(record, this.#classes)) {
        this.#characters += word.length + CHARACTERS_PER_WORD;
        this.#isGivenUp ||= mayGiveUp && this.#characters > allowed;
        if (this.#isGivenUp) return;
        text += word;
        if (text.length < CHARACTERS_PER_UPDATE) continue;
        this.#hash.update(text);
        text = "";
      }
    }
    this.#hash.update(text);
  }
}
