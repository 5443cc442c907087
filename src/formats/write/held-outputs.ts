import type { HeldOutput } from "../../plan/save.ts";
import type { ObjectStore, ObjectWriter } from "../../storage/object-store.ts";

/** Up to this much travels with the task's result, which spares the requests for a scratch object. */
const INLINE_BYTES = 64 * 1024;

type Place = Pick<HeldOutput, "folder" | "partition" | "piece">;

/** Collects the outputs of one attempt that are too small for files of their own, in at most one scratch object. */
export class HeldOutputs {
  readonly list: HeldOutput[] = [];
  readonly #store: ObjectStore;
  readonly #url: string;
  #inlineBytes = 0;
  #storedBytes = 0;
  #writer: ObjectWriter | undefined;
  #writing: Promise<void> = Promise.resolve();

  constructor(store: ObjectStore, url: string) {
    this.#store = store;
    this.#url = url;
  }

  /** Calls may overlap. */
  add(place: Place, content: Uint8Array): Promise<void> {
    const bytes = content.length;
    if (this.#inlineBytes + bytes <= INLINE_BYTES) {
      this.#inlineBytes += bytes;
      this.list.push({ ...place, bytes, content });
      return Promise.resolve();
    }
    this.list.push({ ...place, bytes, content: { url: this.#url, start: this.#storedBytes } });
    this.#storedBytes += bytes;
    this.#writer ??= this.#store.openWriter(this.#url);
    const writer = this.#writer;
    this.#writing = this.#writing.then(() => writer.write(content));
    return this.#writing;
  }

  async finish(): Promise<void> {
    await this.#writer?.finish();
  }

  async abort(): Promise<void> {
    await this.#writer?.abort();
  }
}

export async function readHeld(
  store: ObjectStore,
  { bytes, content }: HeldOutput,
  signal: AbortSignal,
): Promise<Uint8Array> {
  if (content instanceof Uint8Array) return content;
  return store.read(content.url, { start: content.start, end: content.start + bytes, signal });
}
