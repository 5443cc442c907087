import { setTimeout as sleep } from "node:timers/promises";
import { type MessagePort, parentPort, Worker as Thread, workerData } from "node:worker_threads";
import { LEASE_LOOK_MS } from "../plan/lambda-messages.ts";
import { AnyStore } from "../storage/any-store.ts";
import { isWanted, type LeaseClaim } from "./lease-watch.ts";

const BEAT_MS = 500;
/** The slots of the memory that the two threads share. */
const [TURN, BEATS, GETS] = [0, 1, 2];

/** Waits for a stall before it loads the bundle again, so that a cold start does not pay for that. */
const BOOTSTRAP = `
  const { parentPort, workerData } = require("node:worker_threads");
  parentPort.on("message", (watch) => (workerData.watch = watch));
  let last;
  const timer = setInterval(() => {
    const [before, now] = [last, workerData.guardSlots.join()];
    last = now;
    if (now !== before || workerData.watch?.turn !== workerData.guardSlots[${TURN}]) return;
    clearInterval(timer);
    require(workerData.script);
  }, ${2 * BEAT_MS});
`;

/** Each thread has its own `performance.now()`, and the time of day may jump. */
const monotonicMs = (): number => Number(process.hrtime.bigint() / 1_000_000n);

interface Watch {
  readonly turn: number;
  readonly claim: LeaseClaim;
  readonly limitAtMs: number;
}

/**
 * A function that is stuck in a loop runs no timers, and would be billed up to Lambda's own timeout. So a second
 * thread stands in for it: it reads the lease and the clock, and ends the process when either says so.
 */
export class StallGuard {
  readonly #slots = new Int32Array(new SharedArrayBuffer(3 * Int32Array.BYTES_PER_ELEMENT));
  readonly #thread: Thread;

  /** `script` is the bundle that holds this file. */
  constructor(script: string) {
    this.#thread = new Thread(BOOTSTRAP, { eval: true, workerData: { script, guardSlots: this.#slots } });
    this.#thread.unref();
    setInterval(() => Atomics.add(this.#slots, BEATS, 1), BEAT_MS).unref();
  }

  begin(claim: LeaseClaim, limitMs: number): void {
    const turn = Atomics.add(this.#slots, TURN, 1) + 1;
    this.#thread.postMessage({ turn, claim, limitAtMs: monotonicMs() + limitMs } satisfies Watch);
  }

  /** Gives the number of times that the thread read the lease. */
  end(): number {
    Atomics.add(this.#slots, TURN, 1);
    return Atomics.exchange(this.#slots, GETS, 0);
  }
}

function standGuard(port: MessagePort, slots: Int32Array, current: Watch): void {
  const store = new AnyStore();

  async function guard({ turn, claim, limitAtMs }: Watch): Promise<void> {
    const isRunning = (): boolean => Atomics.load(slots, TURN) === turn;
    for (let lookAtMs = 0; isRunning(); ) {
      const beats = Atomics.load(slots, BEATS);
      await sleep(2 * BEAT_MS);
      const isStalled = (): boolean => isRunning() && Atomics.load(slots, BEATS) === beats;
      if (!isStalled()) continue;
      let mustEnd = monotonicMs() > limitAtMs;
      if (!mustEnd && monotonicMs() >= lookAtMs) {
        lookAtMs = monotonicMs() + LEASE_LOOK_MS;
        Atomics.add(slots, GETS, 1);
        mustEnd = !(await isWanted(store, claim, AbortSignal.timeout(LEASE_LOOK_MS)));
      }
      if (mustEnd && isStalled()) process.kill(process.pid, "SIGKILL");
    }
  }

  port.on("message", guard);
  guard(current);
}

if (parentPort && workerData?.guardSlots) standGuard(parentPort, workerData.guardSlots, workerData.watch);
