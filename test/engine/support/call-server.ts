import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { onTestFinished } from "vitest";

interface Behaviour {
  /** Answers nothing until this many calls have been open at once. */
  readonly waitForOpen?: number;
  readonly delayMs?: (path: string) => number;
  /** Answers each path with a 503 this many times first. */
  readonly failures?: number;
}

/** A service on loopback, which workers of both backends can reach. It answers a call with the call's number. */
export async function callServer({ waitForOpen = 0, delayMs = () => 0, failures = 0 }: Behaviour = {}) {
  const seen = { paths: [] as string[], mostOpen: 0 };
  let open = 0;
  let release = () => {};
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  const server = createServer(async (request, response) => {
    const path = String(request.url).slice(1);
    const number = seen.paths.push(path);
    response.statusCode = seen.paths.filter((each) => each === path).length <= failures ? 503 : 200;
    seen.mostOpen = Math.max(seen.mostOpen, ++open);
    if (open >= waitForOpen) release();
    await released;
    await sleep(delayMs(path));
    open--;
    response.end(String(number));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return { seen, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

export async function call(url: string, path: unknown): Promise<number> {
  const response = await fetch(`${url}/${path}`);
  const text = await response.text();
  if (!response.ok) throw new Error(`the service answered ${response.status}`);
  return Number(text);
}
