import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";

/** A loopback server that lasts as long as the test. Gives its URL. */
export async function serve(listener: RequestListener): Promise<string> {
  const server = createServer({ keepAliveTimeout: 600_000 }, listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Something for user functions to call. It notes each path, and answers after a delay. */
export async function startService(delayMs = 0): Promise<{ url: string; calls: string[] }> {
  const calls: string[] = [];
  const url = await serve((request, response) => {
    calls.push(request.url ?? "");
    setTimeout(() => response.end(), delayMs);
  });
  return { url, calls };
}
