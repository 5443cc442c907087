// Contexts that take turns on one warm function.
import { AsyncResource } from "node:async_hooks";
import type { Context, ContextOptions } from "hibana";
import { expect, onTestFinished, test, vi } from "vitest";
import { serve } from "../faults/service.ts";
import { newContext } from "../support/contexts.ts";
import { deploy } from "./support/deploy.ts";
import { watchRequests } from "./support/request-log.ts";

// First, because it refuses to go on outside `npm run localstack`.
watchRequests();

let deployed: Promise<void> | undefined;

async function guest(options: ContextOptions = {}) {
  deployed ??= deploy("warm", "lanes=1");
  await deployed;
  return newContext({ name: "warm", parallelism: 1, speculation: false, maxAttempts: 1, ...options });
}

const run = <T>(sc: Context, task: () => T) => sc.range(0, 1).map(task).first();

test("an endpoint in one context's env gets no requests of the next", async () => {
  const requests: string[] = [];
  const elsewhere = await serve((request, response) => {
    requests.push(request.url ?? "");
    request.resume().on("end", () => response.writeHead(403).end());
  });
  const shuffle = (sc: Context) => sc.range(0, 100_000, 1, 1).map(Math.sin).repartition(2).count();
  await expect(shuffle(await guest({ env: { AWS_ENDPOINT_URL_S3: elsewhere } }))).rejects.toThrow(/denied/);
  requests.length = 0;
  expect(await shuffle(await guest())).toBe(100_000);
  expect(requests).toEqual([]);
});

test("each context has its own globals, variables and changes to built-ins", async () => {
  const workerInit = () => {
    Reflect.set(Date.prototype, "toJSON", () => "patched");
    Reflect.set(globalThis, "token", "secret");
    Reflect.set(process.env, "GUEST_MODE", "set");
  };
  const look = () => [
    process.pid,
    JSON.stringify(new Date(0)),
    Reflect.get(globalThis, "token"),
    Reflect.get(process.env, "GUEST_MODE"),
  ];
  const [first, second] = [await guest({ workerInit }), await guest()];
  const [pid, ...seen] = await run(first, look);
  expect(seen).toEqual(['"patched"', "secret", "set"]);
  expect(await run(second, look)).toEqual([pid, '"1970-01-01T00:00:00.000Z"', undefined, undefined]);
  expect(await run(first, look)).toEqual([pid, ...seen]);
});

test("what one context left running neither prints to the next nor fails it", async () => {
  const [first, second] = [await guest(), await guest()];
  const pid = await run(first, () => {
    process.once(
      "next-task" as never,
      AsyncResource.bind(() => {
        setTimeout(() => {
          console.log("first's secret");
          throw new Error("first's fault");
        });
      }),
    );
    return process.pid;
  });
  const printed = vi.spyOn(process.stdout, "write").mockReturnValue(true);
  onTestFinished(() => printed.mockRestore());
  const seen = await run(second, async () => {
    const wasHeard = process.emit("next-task" as never);
    await new Promise((done) => setTimeout(done, 50));
    console.log("second's own");
    return [process.pid, wasHeard];
  });
  expect(seen).toEqual([pid, true]);
  expect(printed.mock.calls.flat().join()).toBe("second's own\n");
});

test("a context that is pushed out disposes in its own env, and holds no other up", async () => {
  const calls: string[] = [];
  const url = await serve((request) => calls.push(request.url ?? ""));
  const first = await guest({ env: { OWNER: "first" } });
  const client = first.perWorker(
    () => process.pid,
    () => fetch(`${url}/${process.env.OWNER}`),
  );
  const pid = await run(first, () => client.value);
  for (let others = 0; others < 4; others++) {
    expect(await run(await guest({ env: { OWNER: "other" } }), () => process.pid)).toBe(pid);
  }
  await expect.poll(() => calls, { timeout: 60_000 }).toEqual(["/first"]);
});
