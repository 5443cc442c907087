import { setTimeout as sleep } from "node:timers/promises";
import type { S3Client } from "@aws-sdk/client-s3";
import { type Backoff, jitteredBackoffMs } from "../core/backoff.ts";
import type { RequestCounts, S3Terms } from "./object-store.ts";
import { RequestPace } from "./request-pace.ts";
import { S3Clients } from "./s3-clients.ts";
import {
  bucketRegionOf,
  isPassing,
  isThrottling,
  isWorthSigningAgain,
  type S3Verb,
  s3Error,
  statusOf,
} from "./s3-errors.ts";
import { splitS3Url } from "./urls.ts";

export interface S3Patience extends Backoff {
  /** Tries that S3 throttles are not counted. */
  readonly maxAttempts: number;
  /** A request fails once S3 has throttled it for this long. */
  readonly throttledMs: number;
  /** A socket that is silent for this long has failed. */
  readonly stallMs: number;
  readonly now: () => number;
  readonly sleep: (ms: number, signal?: AbortSignal) => Promise<void>;
}

export const DEFAULT_PATIENCE: S3Patience = {
  maxAttempts: 10,
  throttledMs: 120_000,
  firstBackoffMs: 50,
  longestBackoffMs: 4000,
  stallMs: 12_000,
  now: () => performance.now(),
  sleep: (ms, signal) => sleep(ms, undefined, { signal }).catch(() => signal?.throwIfAborted()),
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
  /** Counts the bytes of an object that this try has moved. */
  readonly count: (direction: "s3BytesRead" | "s3BytesWritten", bytes: number) => void;
}

/** What has happened to a request since it began, or last made progress. */
export class Tries {
  failures = 0;
  refusals = 0;
  firstRefusedAtMs?: number;
  sentAtMs = 0;
}

const REDIRECT_STATUSES = new Set<number | undefined>([301, 307, 400]);

/** Sends requests to the bucket's own region, paces and counts them, retries passing faults and words the rest. */
export class S3Requester {
  readonly #counts: RequestCounts;
  readonly #terms: S3Terms;
  readonly #patience: S3Patience;
  readonly #clients: S3Clients;
  readonly #paces = new Map<string, RequestPace>();
  #isClosed = false;

  constructor(counts: RequestCounts, terms: S3Terms, patience: S3Patience) {
    this.#counts = counts;
    this.#terms = terms;
    this.#patience = patience;
    this.#clients = new S3Clients(terms, patience.stallMs);
  }

  get isSlowed(): boolean {
    return [...this.#paces.values()].some((pace) => pace.isSlowed(this.#patience.now()));
  }

  /** Tells whether any reply from this bucket has named an object's version. */
  keepsVersions(bucket: string): boolean {
    return this.#clients.versionedBuckets.has(bucket);
  }

  async send<T>(request: S3Request, call: (attempt: S3Attempt) => Promise<T>): Promise<T> {
    const tries = new Tries();
    while (true) {
      try {
        const result = await call(await this.startAttempt(request, tries));
        this.succeeded(request);
        return result;
      } catch (error) {
        await this.recover(request, error, tries);
      }
    }
  }

  async startAttempt(request: S3Request, tries: Tries): Promise<S3Attempt> {
    const { verb, url, signal } = request;
    signal?.throwIfAborted();
    tries.sentAtMs = await this.#takeTurn(request);
    const { bucket, key } = splitS3Url(url);
    const { client, region } = await this.#clients.clientFor(bucket);
    const isElsewhere = region !== (this.#terms.homeRegion ?? region);
    if (verb === "read") this.#counts.s3Gets++;
    else if (verb !== "delete") this.#counts.s3Puts++;
    return {
      client,
      object: { Bucket: bucket, Key: key },
      options: { abortSignal: signal },
      isRetry: tries.failures + tries.refusals > 0,
      count: (direction, bytes) => {
        this.#counts[direction] += bytes;
        if (isElsewhere) this.#counts.crossRegionBytes += bytes;
      },
    };
  }

  succeeded(request: S3Request): void {
    this.#paceOf(request).succeeded();
  }

  /** Returns when it is time to try again. Throws when that is of no use. */
  async recover(request: S3Request, error: unknown, tries: Tries): Promise<void> {
    const { verb, url, signal } = request;
    signal?.throwIfAborted();
    if (this.#isClosed) throw s3Error(verb, url, error);
    if (isThrottling(error)) return this.#slowDown(request, error, tries);
    const failures = ++tries.failures;
    if (failures >= this.#patience.maxAttempts) throw s3Error(verb, url, error);

    const region = bucketRegionOf(error);
    const status = statusOf(error);
    // A 400 may have another cause than the region, so it earns only one more try.
    if (region !== undefined && REDIRECT_STATUSES.has(status) && (status !== 400 || failures === 1)) {
      this.#clients.noteRegion(splitS3Url(url).bucket, region);
      return;
    }
    if (failures <= 2 && isWorthSigningAgain(error)) return;
    if (!isPassing(error)) throw s3Error(verb, url, error);
    await this.#patience.sleep(jitteredBackoffMs(failures, this.#patience), signal);
  }

  close(): void {
    this.#isClosed = true;
    this.#clients.close();
  }

  async #slowDown(request: S3Request, error: unknown, tries: Tries): Promise<void> {
    const { now, sleep, throttledMs } = this.#patience;
    this.#paceOf(request).refused(tries.sentAtMs, now());
    tries.firstRefusedAtMs ??= now();
    if (now() - tries.firstRefusedAtMs >= throttledMs) throw s3Error(request.verb, request.url, error);
    await sleep(jitteredBackoffMs(++tries.refusals, this.#patience), request.signal);
  }

  /** Gives the time at which the request may start. */
  async #takeTurn(request: S3Request): Promise<number> {
    const { now, sleep } = this.#patience;
    const pace = this.#paceOf(request);
    for (let waitMs = pace.admit(now()); waitMs > 0 && !this.#isClosed; waitMs = pace.admit(now())) {
      await sleep(Math.ceil(waitMs), request.signal);
    }
    return now();
  }

  /** S3 limits reads and writes apart. Where it has cut a bucket into partitions cannot be known. */
  #paceOf({ verb, url }: S3Request): RequestPace {
    const key = `${verb === "read" || verb === "list" ? "read" : "write"} ${splitS3Url(url).bucket}`;
    const pace = this.#paces.get(key) ?? new RequestPace();
    this.#paces.set(key, pace);
    return pace;
  }
}
