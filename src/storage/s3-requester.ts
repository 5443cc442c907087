import { setTimeout as sleep } from "node:timers/promises";
import type { S3Client } from "@aws-sdk/client-s3";
import { type Backoff, jitteredBackoffMs } from "../core/backoff.ts";
import type { RequestCounts } from "./object-store.ts";
import { S3Clients } from "./s3-clients.ts";
import { bucketRegionOf, droppedCredentials, isPassing, type S3Verb, s3Error, statusOf } from "./s3-errors.ts";
import { splitS3Url } from "./urls.ts";

export interface S3Patience extends Backoff {
  readonly maxAttempts: number;
  /** A socket that is silent for this long has failed. */
  readonly stallMs: number;
}

export const DEFAULT_PATIENCE: S3Patience = {
  maxAttempts: 10,
  firstBackoffMs: 50,
  longestBackoffMs: 4000,
  stallMs: 12_000,
};

export interface S3Request {
  readonly verb: S3Verb;
  readonly url: string;
  readonly signal?: AbortSignal;
}

/** One try at a request. */
export interface S3Attempt {
  readonly client: S3Client;
  readonly object: { readonly Bucket: string; readonly Key: string };
  readonly options: { readonly abortSignal?: AbortSignal };
  readonly isRetry: boolean;
}

const REDIRECT_STATUSES = new Set<number | undefined>([301, 307, 400]);

/** Sends requests to the bucket's own region, counts them, retries passing faults and words the rest. */
export class S3Requester {
  readonly counts: RequestCounts;
  readonly #patience: S3Patience;
  readonly #clients: S3Clients;
  #isClosed = false;

  constructor(counts: RequestCounts, patience: S3Patience) {
    this.counts = counts;
    this.#patience = patience;
    this.#clients = new S3Clients(patience.stallMs);
  }

  async send<T>(request: S3Request, call: (attempt: S3Attempt) => Promise<T>): Promise<T> {
    for (let failures = 0; ; failures++) {
      try {
        return await call(await this.startAttempt(request, failures));
      } catch (error) {
        await this.recover(request, error, failures + 1);
      }
    }
  }

  async startAttempt({ verb, url, signal }: S3Request, failures: number): Promise<S3Attempt> {
    signal?.throwIfAborted();
    const { bucket, key } = splitS3Url(url);
    const client = await this.#clients.clientFor(bucket);
    if (verb === "read") this.counts.s3Gets++;
    else if (verb !== "delete") this.counts.s3Puts++;
    return { client, object: { Bucket: bucket, Key: key }, options: { abortSignal: signal }, isRetry: failures > 0 };
  }

  /** Returns when it is time to try again. Throws when that is of no use. */
  async recover({ verb, url, signal }: S3Request, error: unknown, failures: number): Promise<void> {
    signal?.throwIfAborted();
    if (failures >= this.#patience.maxAttempts || this.#isClosed) throw s3Error(verb, url, error);

    const region = bucketRegionOf(error);
    const status = statusOf(error);
    // A 400 may have another cause than the region, so it earns only one more try.
    if (region !== undefined && REDIRECT_STATUSES.has(status) && (status !== 400 || failures === 1)) {
      this.#clients.noteRegion(splitS3Url(url).bucket, region);
      return;
    }
    if (failures === 1 && droppedCredentials(error)) return;
    if (!isPassing(error)) throw s3Error(verb, url, error);

    const waitMs = jitteredBackoffMs(failures, this.#patience);
    await sleep(waitMs, undefined, { signal }).catch(() => signal?.throwIfAborted());
  }

  close(): void {
    this.#isClosed = true;
    this.#clients.close();
  }
}
