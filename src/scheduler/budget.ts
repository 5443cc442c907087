import type { Failure, SchedulerSettings } from "./protocol.ts";

/** What the context has spent, counting running invocations up to this moment. */
export class Budget {
  readonly #settings: SchedulerSettings;
  #settledUsd = 0;
  #inFlight = 0;
  #startTimesMs = 0;

  constructor(settings: SchedulerSettings) {
    this.#settings = settings;
  }

  started(atMs: number): void {
    this.#inFlight++;
    this.#startTimesMs += atMs;
  }

  ended(startedAtMs: number, usd: number): void {
    this.#inFlight--;
    this.#startTimesMs -= startedAtMs;
    this.spend(usd);
  }

  spend(usd: number): void {
    this.#settledUsd += usd;
  }

  spentUsd(nowMs: number): number {
    const { usdPerInvocation, usdPerInvocationSecond } = this.#settings;
    const runningSeconds = (this.#inFlight * nowMs - this.#startTimesMs) / 1000;
    return this.#settledUsd + this.#inFlight * usdPerInvocation + runningSeconds * usdPerInvocationSecond;
  }

  /** Gives a failure once the budget cannot cover one more invocation. */
  overrun(nowMs: number): Failure | undefined {
    const { maxCostUsd, usdPerInvocation } = this.#settings;
    const spent = this.spentUsd(nowMs);
    if (spent + usdPerInvocation <= maxCostUsd) return undefined;
    const message =
      `This context has spent about $${Number(spent.toPrecision(3))}, and its limit is $${maxCostUsd}. ` +
      "To allow more, raise maxCostUsd in createContext.";
    return { code: "BUDGET", message };
  }
}
