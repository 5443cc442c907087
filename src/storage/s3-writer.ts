import { HibanaError } from "../core/errors.ts";
import type { StagedObject } from "../core/staged-object.ts";
import { MB } from "../core/units.ts";
import type { ObjectWriter } from "./object-store.ts";
import type { S3Requester } from "./s3-requester.ts";
import { abortUpload, beginUpload, completeUpload, putObject, uploadPart } from "./s3-uploads.ts";

const FIRST_PART_BYTES = 8 * MB;
const MAX_PARTS = 10_000;
const BYTES_IN_FLIGHT = 4 * FIRST_PART_BYTES;

/** Doubles every 1,250 parts, up to 1 GiB: 10,000 parts hold 2.4 TiB, and small objects need little memory. */
export function partBytesAt(index: number, leastBytes = 0): number {
  return Math.max(leastBytes, FIRST_PART_BYTES * 2 ** Math.floor(index / 1250));
}

/** A single PUT for a small object; a multipart upload, a few parts at a time, for a large or staged one. */
export class S3Writer implements ObjectWriter {
  readonly #s3: S3Requester;
  readonly #url: string;
  readonly #leastPartBytes: number;
  /** Aborted with the first failure, which stops the other parts. */
  readonly #failure = new AbortController();
  readonly #inFlight = new Set<Promise<void>>();
  readonly #receipts: string[] = [];
  #token: Promise<string> | undefined;
  #pending: Uint8Array[] = [];
  #pendingBytes = 0;
  #bytes = 0;

  constructor(s3: S3Requester, url: string, leastPartBytes: number) {
    this.#leastPartBytes = leastPartBytes;
    this.#s3 = s3;
    this.#url = url;
  }

  write(chunk: Uint8Array): Promise<void> {
    return this.#orAbort(async () => {
      for (let rest = chunk; rest.length > 0; ) {
        const partBytes = partBytesAt(this.#receipts.length, this.#leastPartBytes);
        const piece = rest.subarray(0, partBytes - this.#pendingBytes);
        rest = rest.subarray(piece.length);
        this.#pending.push(piece);
        this.#pendingBytes += piece.length;
        if (this.#pendingBytes === partBytes) await this.#startPart();
      }
    });
  }

  finish(): Promise<void> {
    return this.#orAbort(async () => {
      if (this.#token === undefined) await putObject(this.#s3, this.#url, [this.#takePending()]);
      else await completeUpload(this.#s3, await this.stage());
    });
  }

  stage(): Promise<StagedObject> {
    return this.#orAbort(async () => {
      if (this.#pendingBytes > 0 || this.#receipts.length === 0) await this.#startPart();
      await Promise.all(this.#inFlight);
      this.#failure.signal.throwIfAborted();
      return { url: this.#url, bytes: this.#bytes, token: await this.#begin(), parts: this.#receipts };
    });
  }

  async abort(): Promise<void> {
    this.#failure.abort(new HibanaError("CANCELLED", `Writing ${this.#url} was cancelled.`));
    this.#pending = [];
    await Promise.all(this.#inFlight);
    const token = await this.#token?.catch(() => undefined);
    if (token !== undefined) await abortUpload(this.#s3, this.#url, token);
    this.#token = undefined;
  }

  async #orAbort<T>(work: () => Promise<T>): Promise<T> {
    try {
      this.#failure.signal.throwIfAborted();
      return await work();
    } catch (error) {
      await this.abort().catch(() => {});
      throw error;
    }
  }

  #begin(): Promise<string> {
    this.#token ??= beginUpload(this.#s3, this.#url);
    return this.#token;
  }

  #takePending(): Uint8Array {
    const bytes = this.#pending.length === 1 ? this.#pending[0] : Buffer.concat(this.#pending);
    this.#pending = [];
    this.#pendingBytes = 0;
    return bytes;
  }

  /** Returns once the part is on its way. */
  async #startPart(): Promise<void> {
    const index = this.#receipts.length;
    if (index === MAX_PARTS) {
      throw new HibanaError("TOO_LARGE", `${this.#url} would be larger than 2.4 TiB. Use more partitions.`);
    }
    const mostInFlight = Math.max(1, BYTES_IN_FLIGHT / partBytesAt(index, this.#leastPartBytes));
    while (this.#inFlight.size >= mostInFlight) await Promise.race(this.#inFlight);
    const signal = this.#failure.signal;
    signal.throwIfAborted();

    const bytes = this.#takePending();
    this.#bytes += bytes.length;
    this.#receipts.push("");
    const upload: Promise<void> = this.#begin()
      .then(async (token) => {
        this.#receipts[index] = await uploadPart(this.#s3, { url: this.#url, token, index, bytes, signal });
      })
      .catch((error: unknown) => this.#failure.abort(error))
      .finally(() => this.#inFlight.delete(upload));
    this.#inFlight.add(upload);
  }
}
