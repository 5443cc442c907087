import { rmSync, statfsSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { packBody, unpackBody } from "../formats/message-body.ts";
import { PROTOCOL_VERSION } from "../plan/deployment.ts";
import type { Invocation } from "../plan/invocation.ts";
import type { LambdaRequest, LambdaResponse } from "../plan/lambda-messages.ts";
import { AnyStore } from "../storage/any-store.ts";
import { KeyLayout } from "../storage/key-layout.ts";
import { watchLease } from "./lease-watch.ts";
import { Worker } from "./worker.ts";

export type LambdaHandler = (
  request: LambdaRequest,
  context: { getRemainingTimeInMillis(): number },
) => Promise<LambdaResponse>;

export function createLambdaHandler(): LambdaHandler {
  const store = new AnyStore();
  const folder = join(tmpdir(), "hibana");
  // A crash loses the cache's index but keeps its files.
  rmSync(folder, { recursive: true, force: true });
  const { bavail, bsize } = statfsSync(tmpdir());
  const memoryBytes = Number(process.env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE) * 1024 * 1024;
  const worker = new Worker({ store, memoryBytes, folder, diskBytes: bavail * bsize });
  let unbilledInitMs = process.uptime() * 1000;

  return async (request, context) => {
    if (request.protocol !== PROTOCOL_VERSION) return { protocol: PROTOCOL_VERSION };
    const startedAtMs = performance.now() - unbilledInitMs;
    unbilledInitMs = 0;
    const invocation = { ...(await unpackBody<Invocation>(request.body, store)), env: request.env };
    const keys = new KeyLayout(invocation.context.workDir, invocation.context.id);
    const done = new AbortController();
    try {
      const signal = watchLease(store, keys.lease, invocation.id, done.signal);
      const reply = await worker.invoke(invocation, { signal, timeLeftMs: context.getRemainingTimeInMillis() });
      const body = await packBody(reply, store, keys.shared(`reply-${invocation.id}`));
      return { protocol: PROTOCOL_VERSION, body, durationMs: performance.now() - startedAtMs };
    } finally {
      done.abort();
    }
  };
}
