import { digestOf } from "../plan/identity.ts";
import type { Attachment } from "../plan/invocation.ts";
import type { Backend } from "./backend.ts";
import type { Scratch } from "./scratch.ts";

const MAX_INLINE_BYTES = 16 * 1024;

let nextAttachment = 0;

/** The driver's side of an `Attachment`. It keeps the bytes, so that a stored one that goes missing can be replaced. */
export class AttachmentSource {
  readonly attachment: Attachment;
  readonly #bytes: Uint8Array;
  readonly #backend: Backend;
  #stored?: Promise<void>;

  constructor(bytes: Uint8Array, backend: Backend, scratch: Scratch) {
    const url = bytes.length > MAX_INLINE_BYTES ? backend.keys.shared(`attachment-${nextAttachment++}`) : undefined;
    if (url) scratch.addObject(this, url);
    this.attachment = { id: digestOf(bytes), data: url ?? bytes };
    this.#bytes = bytes;
    this.#backend = backend;
  }

  async ensureStored(): Promise<void> {
    const { data } = this.attachment;
    if (typeof data !== "string") return;
    this.#stored ??= this.#backend.store.write(data, this.#bytes).catch((error) => {
      this.#stored = undefined;
      throw error;
    });
    await this.#stored;
  }

  wentMissing(url: string): void {
    if (url === this.attachment.data) this.#stored = undefined;
  }
}
