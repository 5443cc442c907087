import { InvokeCommand, type InvokeCommandOutput } from "@aws-sdk/client-lambda";
import { hasCode } from "../../core/errors.ts";
import { packBody, unpackBody } from "../../formats/message-body.ts";
import { PROTOCOL_VERSION, workerFunctionName } from "../../plan/deployment.ts";
import { type Invocation, noUsage, type Reply, sameOutcome, type Usage } from "../../plan/invocation.ts";
import type { Body, LambdaRequest, LambdaResponse } from "../../plan/lambda-messages.ts";
import type { KeyLayout } from "../../storage/key-layout.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import type { Executor } from "../executor.ts";
import type { LeaseKeeper } from "../lease.ts";
import { type Deployment, protocolMismatch } from "./find-deployment.ts";
import { failureOfInvoke, fatal, outcomeOfFunctionError } from "./invoke-failures.ts";
import { invokingClient } from "./lambda-client.ts";

/** Past the task's own limit, for a cold start and the trip back. Then the driver stops waiting. */
const DEADLINE_GRACE_MS = 30_000;
/** A cancelled worker sees the lease and replies within this, unless it is stuck in a loop. */
const ABORT_GRACE_MS = 8000;

/** Each invocation is a synchronous Invoke. Lanes go round-robin over the deployment's functions. */
export class LambdaExecutor implements Executor {
  readonly #deployment: Deployment;
  readonly #store: ObjectStore;
  readonly #keys: KeyLayout;
  readonly #lease: LeaseKeeper;
  readonly #client = invokingClient();
  readonly #usedLanes = new Set<number>();

  constructor(deployment: Deployment, store: ObjectStore, keys: KeyLayout, lease: LeaseKeeper) {
    this.#deployment = deployment;
    this.#store = store;
    this.#keys = keys;
    this.#lease = lease;
  }

  async invoke(lane: number, invocation: Invocation, signal?: AbortSignal): Promise<Reply> {
    this.#usedLanes.add(lane);
    const hangUp = new AbortController();
    const timers = [setTimeout(() => hangUp.abort(), invocation.context.taskTimeoutMs + DEADLINE_GRACE_MS)];
    const abort = (): void => {
      this.#lease.abort(invocation.id);
      timers.push(setTimeout(() => hangUp.abort(), ABORT_GRACE_MS));
    };
    signal?.addEventListener("abort", abort);
    const usage = noUsage();
    try {
      return await this.#exchange(lane, invocation, hangUp.signal, usage);
    } catch (error) {
      if (hasCode(error, "ACCESS_DENIED", "DEPLOYMENT", "TOO_LARGE"))
        return sameOutcome(invocation, fatal(error), usage);
      const { outcome } = failureOfInvoke(error, this.#functionOf(lane));
      // It may still be running, unheard: the lease tells it to stop.
      if (outcome.status === "lost") this.#lease.abort(invocation.id);
      return sameOutcome(invocation, outcome, usage);
    } finally {
      signal?.removeEventListener("abort", abort);
      for (const timer of timers) clearTimeout(timer);
    }
  }

  /** A warm function hears the news at its next invocation. Only the context's end is worth one of its own. */
  async tidy(invocation: Invocation): Promise<Reply[]> {
    if (!invocation.close) return [];
    return Promise.all([...this.#usedLanes].map((lane) => this.invoke(lane, invocation)));
  }

  async close(): Promise<void> {
    this.#client.destroy();
  }

  /** `usage` is filled in as it becomes known, so that a failure half way is billed too. */
  async #exchange(lane: number, invocation: Invocation, hangUp: AbortSignal, usage: Usage): Promise<Reply> {
    const { name, memoryMb } = this.#deployment;
    const body = await packBody({ ...invocation, env: {} }, this.#store, this.#keys.shared(`request-${invocation.id}`));
    const output = await this.#send(lane, { protocol: PROTOCOL_VERSION, env: invocation.env, body }, hangUp, usage);
    const payload = JSON.parse(output.Payload?.transformToString() ?? "");
    this.#lease.forget(invocation.id);
    if (output.FunctionError) return sameOutcome(invocation, outcomeOfFunctionError(payload ?? {}, memoryMb), usage);

    const response = payload as LambdaResponse;
    if (!response.body) throw protocolMismatch(name, Number(response.protocol));
    usage.gbSeconds = this.#gbSeconds(response.durationMs);
    const reply = await unpackBody<Reply>(response.body, this.#store);
    await this.#deleteBodies([body, response.body]);
    if (reply.outcomes.some(({ status }) => status === "lost")) this.#lease.refresh();
    const s3Gets = reply.usage.s3Gets + Number("url" in body);
    const s3Puts = reply.usage.s3Puts + Number("url" in response.body);
    return { ...reply, usage: { ...reply.usage, invocations: 1, gbSeconds: usage.gbSeconds, s3Gets, s3Puts } };
  }

  async #send(lane: number, request: LambdaRequest, hangUp: AbortSignal, usage: Usage): Promise<InvokeCommandOutput> {
    const FunctionName = this.#functionOf(lane);
    const TenantId = this.#deployment.tenantIsolation ? `lane-${lane}` : undefined;
    const command = new InvokeCommand({ FunctionName, TenantId, Payload: JSON.stringify(request) });
    const startedAtMs = performance.now();
    let ran = true;
    try {
      return await this.#client.send(command, { abortSignal: hangUp });
    } catch (error) {
      ran = failureOfInvoke(error, FunctionName).mayHaveRun;
      throw error;
    } finally {
      // Hanging up does not stop a function. One that ignored the lease runs, and is billed, to its timeout.
      const billedMs = hangUp.aborted ? this.#deployment.timeoutMs : performance.now() - startedAtMs;
      if (ran) Object.assign(usage, { invocations: 1, gbSeconds: this.#gbSeconds(billedMs) });
    }
  }

  async #deleteBodies(bodies: readonly Body[]): Promise<void> {
    const urls = bodies.flatMap((body) => ("url" in body ? [body.url] : []));
    // What stays goes with the context's scratch data.
    if (urls.length > 0) await this.#store.delete(urls).catch(() => {});
  }

  #functionOf(lane: number): string {
    return workerFunctionName(this.#deployment.name, lane % this.#deployment.functions);
  }

  #gbSeconds(durationMs: number): number {
    return (Math.ceil(durationMs) / 1000) * (this.#deployment.memoryMb / 1024);
  }
}
