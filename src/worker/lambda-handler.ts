import { realpathSync, rmSync, statfsSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { hasCode, messageOf } from "../core/errors.ts";
import { MB } from "../core/units.ts";
import { packBody, unpackBody } from "../formats/message-body.ts";
import { ownRuntime } from "../packages/node-runtime.ts";
import { PackageDisk } from "../packages/package-disk.ts";
import { PROTOCOL_VERSION } from "../plan/deployment.ts";
import type { Invocation } from "../plan/invocation.ts";
import type { Body, LambdaRequest, LambdaResponse, RUNTIME_QUESTION } from "../plan/lambda-messages.ts";
import { type NodeRuntime, PACKAGE_DISK_SHARE } from "../plan/package-files.ts";
import type { TaskOutcome } from "../plan/task-outcome.ts";
import { AnyStore } from "../storage/any-store.ts";
import { KeyLayout } from "../storage/key-layout.ts";
import { LastingStorageError } from "../storage/store-errors.ts";
import { UPLOAD_PART_MEMORY_SHARE } from "./host.ts";
import { watchLease } from "./lease-watch.ts";
import { MemoryKeeper, takeOverV8 } from "./memory-keeper.ts";
import { outcomeOfError } from "./outcome-of-error.ts";
import { StallGuard } from "./stall-guard.ts";
import { Worker } from "./worker.ts";

interface LambdaContext {
  getRemainingTimeInMillis(): number;
}

export type LambdaHandler = (
  request: LambdaRequest | typeof RUNTIME_QUESTION,
  context: LambdaContext,
) => Promise<LambdaResponse | { runtime: NodeRuntime }>;

/** Nothing starts before the first request, because the stall guard's thread loads this bundle too. */
export function createLambdaHandler(): LambdaHandler {
  let environment: Environment | undefined;
  let unbilledInitMs = process.uptime() * 1000;

  return async (request, context) => {
    if ("asks" in request) return { runtime: ownRuntime() };
    if (request.protocol !== PROTOCOL_VERSION) return { protocol: PROTOCOL_VERSION };
    const startedAtMs = performance.now() - unbilledInitMs;
    unbilledInitMs = 0;
    environment ??= new Environment();
    const answer = await environment.answer(request, context).then(
      (body) => ({ body }),
      (error: unknown) => ({ failure: outcomeOfLostMessage(error) }),
    );
    return { protocol: PROTOCOL_VERSION, ...answer, durationMs: performance.now() - startedAtMs };
  };
}

/** The request could not be fetched, or the reply stored. Another attempt cures all but a missing right or an invalid request. */
function outcomeOfLostMessage(error: unknown): TaskOutcome {
  if (hasCode(error, "ACCESS_DENIED") || error instanceof LastingStorageError) return outcomeOfError(error);
  return { status: "lost", cause: "platform", message: messageOf(error) };
}

/** What a function keeps for as long as it is warm. */
class Environment {
  readonly #store: AnyStore;
  readonly #guard = new StallGuard(__filename);
  readonly #worker: Worker;
  readonly #memoryKeeper: MemoryKeeper;
  #awsVariables?: string;

  constructor() {
    // Node knows a module by its real path.
    const folder = join(realpathSync(tmpdir()), "hibana");
    // A crash loses the cache's index but keeps its files.
    rmSync(folder, { recursive: true, force: true });
    const { bavail, bsize } = statfsSync(tmpdir());
    const memoryBytes = Number(process.env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE) * MB;
    this.#memoryKeeper = new MemoryKeeper(memoryBytes, takeOverV8());
    this.#store = new AnyStore(Math.round(memoryBytes * UPLOAD_PART_MEMORY_SHARE));
    this.#store.terms.homeRegion = process.env.AWS_REGION;
    const diskBytes = bavail * bsize;
    const clock = (): number => performance.now();
    const packages = new PackageDisk(this.#store, join(folder, "packages"), diskBytes * PACKAGE_DISK_SHARE);
    this.#worker = new Worker({ store: this.#store, memoryBytes, folder, diskBytes, packages, isShared: true, clock });
  }

  async answer({ body, env }: LambdaRequest, lambda: LambdaContext): Promise<Body> {
    this.#renewStoreFor(env);
    const invocation = { ...(await unpackBody<Invocation>(body, this.#store)), env };
    const { id, context } = invocation;
    const keys = new KeyLayout(context.workDir, context.id);
    const claim = { url: keys.lease, invocation: id };
    const done = new AbortController();
    const signal = watchLease(this.#store, claim, done.signal);
    this.#memoryKeeper.watch(done.signal);
    let guardGets = 0;
    this.#guard.begin(claim, context.taskTimeoutMs);
    const reply = await this.#worker
      .invoke(invocation, { signal, timeLeftMs: lambda.getRemainingTimeInMillis() })
      .finally(() => {
        done.abort();
        guardGets = this.#guard.end();
      });
    reply.usage.s3Gets += guardGets;
    return packBody(reply, this.#store, keys.shared(`reply-${id}`));
  }

  /** An S3 client reads its settings once, and one context's endpoint must not get the next one's data. */
  #renewStoreFor(env: LambdaRequest["env"]): void {
    const awsVariables = JSON.stringify(Object.entries(env).filter(([name]) => name.startsWith("AWS_")));
    if (awsVariables === this.#awsVariables) return;
    this.#awsVariables = awsVariables;
    this.#worker.resetProcessState();
    this.#store.close();
  }
}
