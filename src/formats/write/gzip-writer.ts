import { finished } from "node:stream/promises";
import { createGzip } from "node:zlib";
import type { StagedObject } from "../../core/staged-object.ts";
import type { ObjectWriter } from "../../storage/object-store.ts";

const OUTPUT_CHUNK_BYTES = 128 * 1024;

/** Writes a single gzip member. */
export class GzipWriter implements ObjectWriter {
  readonly #gzip = createGzip({ chunkSize: OUTPUT_CHUNK_BYTES });
  readonly #ready: Buffer[] = [];
  readonly #target: ObjectWriter;

  constructor(target: ObjectWriter) {
    this.#target = target;
    this.#gzip.on("data", (chunk: Buffer) => this.#ready.push(chunk));
  }

  async write(chunk: Uint8Array): Promise<void> {
    await new Promise<void>((resolve, reject) =>
      this.#gzip.write(chunk, (error) => (error ? reject(error) : resolve())),
    );
    await this.#passOn();
  }

  async finish(): Promise<void> {
    await this.#end();
    await this.#target.finish();
  }

  async stage(): Promise<StagedObject> {
    await this.#end();
    return this.#target.stage();
  }

  abort(): Promise<void> {
    this.#gzip.destroy();
    return this.#target.abort();
  }

  async #end(): Promise<void> {
    await finished(this.#gzip.end());
    await this.#passOn();
  }

  async #passOn(): Promise<void> {
    for (const chunk of this.#ready.splice(0)) await this.#target.write(chunk);
  }
}
