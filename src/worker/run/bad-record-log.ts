import { MB } from "../../core/units.ts";
import type { BadRecord } from "../../plan/file-options.ts";
import type { ObjectStore, ObjectWriter } from "../../storage/object-store.ts";

/** Writes the bad records of one read to a scratch object, as JSON Lines. The driver saves those that are new to it. */
export class BadRecordLog {
  readonly #store: ObjectStore;
  readonly #url: string;
  #writer: ObjectWriter | undefined;
  #lines = "";
  #writing: Promise<void> = Promise.resolve();

  constructor(store: ObjectStore, url: string) {
    this.#store = store;
    this.#url = url;
  }

  add(record: BadRecord): void {
    this.#lines += `${JSON.stringify(record)}\n`;
    if (this.#lines.length >= MB) this.#flush();
  }

  /** Gives the object's URL, or nothing if no record was bad. */
  async finish(): Promise<string | undefined> {
    if (this.#lines !== "") this.#flush();
    await this.#writing;
    await this.#writer?.finish();
    return this.#writer && this.#url;
  }

  #flush(): void {
    this.#writer ??= this.#store.openWriter(this.#url);
    const [writer, chunk] = [this.#writer, Buffer.from(this.#lines)];
    this.#lines = "";
    this.#writing = this.#writing.then(() => writer.write(chunk));
    // A parser cannot wait, so a failure is reported by `finish`.
    this.#writing.catch(() => {});
  }
}
