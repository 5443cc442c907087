import { setTimeout as sleep } from "node:timers/promises";
import { InvokeCommand, type InvokeCommandOutput } from "@aws-sdk/client-lambda";
import { hasCode, messageOf } from "../../core/errors.ts";
import { setRunningTimeout } from "../../core/running-clock.ts";
import { packBody, unpackBody } from "../../formats/message-body.ts";
import type { ScriptEdit } from "../../packages/edit-scripts.ts";
import type { InstalledPackage } from "../../packages/installed-package.ts";
import { PACKAGES_PREFIX, PROTOCOL_VERSION, workerFunctionName } from "../../plan/deployment.ts";
import { type Invocation, noUsage, type Reply, sameOutcome, type Usage } from "../../plan/invocation.ts";
import { type Body, type LambdaResponse, LEASE_HEEDED_MS, LEASE_LOOK_MS } from "../../plan/lambda-messages.ts";
import type { NodeRuntime, PackageFiles } from "../../plan/package-files.ts";
import { PRICES } from "../../plan/prices.ts";
import type { TaskOutcome } from "../../plan/task-outcome.ts";
import type { KeyLayout } from "../../storage/key-layout.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import { isWorthSigningAgain } from "../../storage/s3-errors.ts";
import { LastingStorageError } from "../../storage/store-errors.ts";
import type { Executor, StoredPackages } from "../executor.ts";
import type { LeaseKeeper } from "../lease.ts";
import { askRuntime } from "./ask-runtime.ts";
import { type Deployment, protocolMismatch } from "./find-deployment.ts";
import { failureOfInvoke, fatal, outcomeOfFunctionError } from "./invoke-failures.ts";
import { invokingClient } from "./lambda-client.ts";

/** The driver waits this long past the task's own limit, for a cold start and the trip back. */
const DEADLINE_GRACE_MS = 30_000;
/** A cancelled worker sees the lease and replies within this. */
const ABORT_GRACE_MS = LEASE_HEEDED_MS + 3000;

/** One invocation on its way. */
interface InFlight {
  readonly lane: number;
  readonly invocation: Invocation;
  /** This signal aborts, with the reason as text, when the driver stops waiting. */
  readonly hangUp: AbortSignal;
  /** The usage is filled in as it becomes known, so that a failure half way is billed too. */
  readonly usage: Usage;
}

/** Each invocation is a synchronous Invoke. Lanes go round-robin over the deployment's functions. */
export class LambdaExecutor implements Executor {
  readonly #deployment: Deployment;
  readonly #store: ObjectStore;
  readonly #keys: KeyLayout;
  readonly #lease: LeaseKeeper;
  readonly #client = invokingClient();
  readonly #usedLanes = new Set<number>();
  /** When the lease last told an invocation to end that may be running unheard. */
  #lastAbandonedAtMs = Promise.resolve(Number.NEGATIVE_INFINITY);
  #runtime?: NodeRuntime;
  #hasWarnedOfTransfer = false;

  constructor(deployment: Deployment, store: ObjectStore, keys: KeyLayout, lease: LeaseKeeper) {
    this.#deployment = deployment;
    this.#store = store;
    this.#keys = keys;
    this.#lease = lease;
  }

  async invoke(lane: number, invocation: Invocation, signal?: AbortSignal): Promise<Reply> {
    this.#usedLanes.add(lane);
    const hangUp = new AbortController();
    const deadlineMs = invocation.context.taskTimeoutMs + DEADLINE_GRACE_MS;
    const overdue = `Lambda gave no answer in ${Math.round(deadlineMs / 1000)} s`;
    const timers = [setRunningTimeout(() => hangUp.abort(overdue), deadlineMs)];
    const abort = (): void => {
      this.#lease.abort(invocation.id);
      timers.push(setRunningTimeout(() => hangUp.abort("it was cancelled"), ABORT_GRACE_MS));
    };
    signal?.addEventListener("abort", abort);
    const usage = noUsage();
    try {
      const request = { ...invocation, env: {} };
      const body = await packBody(request, this.#store, this.#keys.shared(`request-${invocation.id}`));
      signal?.throwIfAborted();
      const reply = await this.#exchange({ lane, invocation, hangUp: hangUp.signal, usage }, body);
      await this.#discard(body);
      return reply;
    } catch (error) {
      return sameOutcome(invocation, outcomeOfOwnError(error), usage);
    } finally {
      signal?.removeEventListener("abort", abort);
      for (const timer of timers) clearInterval(timer);
    }
  }

  /** A warm function hears the news at its next invocation. Only the context's end is worth one of its own. */
  async tidy(invocation: Invocation): Promise<Reply[]> {
    if (!invocation.close) return [];
    return Promise.all([...this.#usedLanes].map((lane) => this.invoke(lane, invocation)));
  }

  async storePackages(
    installed: ReadonlyMap<string, InstalledPackage>,
    entries: PackageFiles["entries"],
    editScript?: ScriptEdit,
  ): Promise<StoredPackages> {
    const { uploadPackages } = await import("./package-uploader.ts");
    const { bucket, storageMb } = this.#deployment;
    this.#runtime ??= await askRuntime(this.#functionOf(0), this.#tenantOf(0));
    const archiveFolder = `s3://${bucket}/${PACKAGES_PREFIX}`;
    const target = { runtime: this.#runtime, storageMb, editScript };
    return uploadPackages(installed, entries, { ...target, store: this.#store, archiveFolder });
  }

  /** Outwaits the invocations that run unheard, or they would store objects after the scratch data has gone. */
  async close(): Promise<void> {
    this.#client.destroy();
    const leftMs = (await this.#lastAbandonedAtMs) + LEASE_HEEDED_MS - performance.now();
    if (leftMs > 0) await sleep(leftMs);
  }

  async #exchange(call: InFlight, body: Body): Promise<Reply> {
    const { invocation, usage } = call;
    const startedAtMs = performance.now();
    let output: InvokeCommandOutput;
    try {
      output = await this.#send(call, body);
    } catch (error) {
      return sameOutcome(invocation, this.#unanswered(call, error, performance.now() - startedAtMs), usage);
    }
    const tookMs = performance.now() - startedAtMs;
    this.#lease.forget(invocation.id);
    this.#bill(usage, tookMs);
    const payload = JSON.parse(output.Payload?.transformToString() ?? "") ?? {};
    if (!output.FunctionError) return this.#read(call, payload, body);
    const { memoryMb } = this.#deployment;
    const { taskTimeoutMs } = invocation.context;
    return sameOutcome(invocation, outcomeOfFunctionError(payload, { memoryMb, tookMs, taskTimeoutMs }), usage);
  }

  async #send({ lane, invocation, hangUp }: InFlight, body: Body): Promise<InvokeCommandOutput> {
    const input = {
      FunctionName: this.#functionOf(lane),
      TenantId: this.#tenantOf(lane),
      Payload: JSON.stringify({ protocol: PROTOCOL_VERSION, env: invocation.env, body }),
    };
    const send = (): Promise<InvokeCommandOutput> =>
      this.#client.send(new InvokeCommand(input), { abortSignal: hangUp });
    return send().catch((error: unknown) => (isWorthSigningAgain(error) ? send() : Promise.reject(error)));
  }

  #unanswered({ lane, invocation, hangUp, usage }: InFlight, error: unknown, tookMs: number): TaskOutcome {
    const { outcome, mayHaveRun } = failureOfInvoke(error, this.#functionOf(lane));
    if (mayHaveRun) {
      // Hanging up does not stop a function, or its bill. The lease does, at the function's next look.
      this.#lastAbandonedAtMs = this.#lease.abort(invocation.id).then(() => performance.now());
      this.#bill(usage, Math.min(this.#deployment.timeoutMs, tookMs + LEASE_LOOK_MS));
    }
    return hangUp.aborted ? { status: "lost", cause: "platform", message: hangUp.reason } : outcome;
  }

  async #read({ invocation, usage }: InFlight, response: LambdaResponse, request: Body): Promise<Reply> {
    const { protocol, body, failure, durationMs = 0 } = response;
    if (protocol !== PROTOCOL_VERSION) throw protocolMismatch(this.#deployment.name, Number(protocol));
    this.#bill(usage, durationMs);
    if (!body) return sameOutcome(invocation, failure as TaskOutcome, usage);
    const reply = await unpackBody<Reply>(body, this.#store);
    await this.#discard(body);
    // The worker may have found the lease gone.
    if (reply.outcomes.some(({ status }) => status === "lost")) this.#lease.refresh();
    if (reply.usage.crossRegionBytes > 0) this.#warnOfTransfer();
    const s3Gets = reply.usage.s3Gets + Number("url" in request);
    const s3Puts = reply.usage.s3Puts + Number("url" in body);
    return { ...reply, usage: { ...reply.usage, invocations: 1, gbSeconds: usage.gbSeconds, s3Gets, s3Puts } };
  }

  #warnOfTransfer(): void {
    if (this.#hasWarnedOfTransfer) return;
    this.#hasWarnedOfTransfer = true;
    process.stderr.write(
      `[hibana] Tasks use a bucket outside ${this.#deployment.region}. That costs about ` +
        `$${Math.round(PRICES.crossRegionByte * 1024 ** 4)} a TB, which counts towards maxCostUsd. ` +
        "To avoid it, deploy in the bucket's Region.\n",
    );
  }

  /** What stays goes with the context's scratch data. */
  async #discard(body: Body): Promise<void> {
    if ("url" in body) await this.#store.delete([body.url]).catch(() => {});
  }

  #functionOf(lane: number): string {
    return workerFunctionName(this.#deployment.name, lane % this.#deployment.functions);
  }

  #tenantOf(lane: number): string | undefined {
    return this.#deployment.tenantIsolation ? `lane-${lane}` : undefined;
  }

  #bill(usage: Usage, durationMs: number): void {
    usage.invocations = 1;
    usage.gbSeconds = (Math.ceil(durationMs) / 1000) * (this.#deployment.memoryMb / 1024);
  }
}

/** The driver could not store the request, or read the reply. */
function outcomeOfOwnError(error: unknown): TaskOutcome {
  if (hasCode(error, "ACCESS_DENIED", "DEPLOYMENT", "TOO_LARGE") || error instanceof LastingStorageError)
    return fatal(error);
  return { status: "lost", cause: "platform", message: messageOf(error) };
}
