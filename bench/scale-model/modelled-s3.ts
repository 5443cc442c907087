import { backoffMs } from "../../src/core/backoff.ts";
import { seededRandom } from "../../src/core/random.ts";
import type { RequestPace } from "../../src/storage/request-pace.ts";
import { DEFAULT_PATIENCE } from "../../src/storage/s3-requester.ts";
import type { VirtualClock } from "../../test/simulation/virtual-clock.ts";
import * as aws from "./aws.ts";

export type RequestKind = "gets" | "puts";

/** A worker's own pace for each kind of request. */
export type Paces = Readonly<Record<RequestKind, RequestPace>>;

const LATENCY_MS = { gets: aws.GET_MS, puts: aws.PUT_MS };
const IN_FLIGHT = { gets: aws.GETS_IN_FLIGHT, puts: aws.PUTS_IN_FLIGHT };

/** S3's partitions, which refuse requests past their rates, and clients that react as the engine's do. */
export class ModelledS3 {
  refusals = 0;
  readonly #clock: VirtualClock;
  readonly #random = seededRandom(2);
  /** For each partition, the time up to which its rate has been used. */
  readonly #usedUntilMs: Record<RequestKind, Float64Array>;
  readonly #dueByMs = new Map<number, (() => void)[]>();

  constructor(clock: VirtualClock, partitions: number) {
    this.#clock = clock;
    this.#usedUntilMs = { gets: new Float64Array(partitions), puts: new Float64Array(partitions) };
  }

  /** Makes one request to each of these shards of the work folder, in order and a few at a time. */
  requestAll(kind: RequestKind, shards: readonly number[], paces: Paces, done: () => void): void {
    let started = 0;
    let lanes = IN_FLIGHT[kind];
    const next = (): void => {
      if (started < shards.length) this.#request(kind, shards[started++], paces[kind], next);
      else if (--lanes === 0) done();
    };
    for (let lane = 0; lane < IN_FLIGHT[kind]; lane++) next();
  }

  #request(kind: RequestKind, shard: number, pace: RequestPace, done: () => void): void {
    const clock = this.#clock;
    let refusals = 0;
    let firstRefusedAtMs: number | undefined;

    const send = (): void => {
      const sentAtMs = clock.nowMs;
      const waitMs = pace.admit(sentAtMs);
      if (waitMs > 0) this.#after(waitMs, send);
      else this.#after(LATENCY_MS[kind], this.#accepts(kind, shard) ? succeed : () => backOff(sentAtMs));
    };
    const succeed = (): void => {
      pace.succeeded();
      done();
    };
    const backOff = (sentAtMs: number): void => {
      this.refusals++;
      pace.refused(sentAtMs, clock.nowMs);
      firstRefusedAtMs ??= clock.nowMs;
      if (clock.nowMs - firstRefusedAtMs >= DEFAULT_PATIENCE.throttledMs) {
        throw new Error("A request gave up, and the model does not restart tasks.");
      }
      this.#after(backoffMs(++refusals, DEFAULT_PATIENCE) * (0.5 + this.#random() / 2), send);
    };
    send();
  }

  /** There are millions of requests, so those that are due in the same millisecond share one of the clock's timers. */
  #after(delayMs: number, action: () => void): void {
    const atMs = Math.round(this.#clock.nowMs) + Math.ceil(delayMs);
    const due = this.#dueByMs.get(atMs) ?? [];
    if (due.push(action) > 1) return;
    this.#dueByMs.set(atMs, due);
    this.#clock.after(atMs - this.#clock.nowMs, () => {
      this.#dueByMs.delete(atMs);
      for (const each of due) each();
    });
  }

  #accepts(kind: RequestKind, shard: number): boolean {
    const { nowMs } = this.#clock;
    const usedUntilMs = this.#usedUntilMs[kind];
    const partition = shard % usedUntilMs.length;
    if (usedUntilMs[partition] - nowMs > aws.BURST_MS) return false;
    usedUntilMs[partition] = Math.max(usedUntilMs[partition], nowMs) + 1000 / aws.REQUESTS_PER_SECOND[kind];
    return true;
  }
}
