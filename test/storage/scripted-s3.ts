import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import { type AddressInfo, Socket } from "node:net";
import { setImmediate as nextTurn } from "node:timers/promises";
import { onTestFinished, vi } from "vitest";
import { noRequests, type S3Terms } from "../../src/storage/object-store.ts";
import { DEFAULT_PATIENCE, type S3Patience } from "../../src/storage/s3-requester.ts";
import { S3Store } from "../../src/storage/s3-store.ts";
import { drain } from "./store-contract.ts";

export interface SeenRequest {
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
  socket: Socket;
  /** Lets the time pass after which the store gives up on this silent socket. */
  timeOut(): void;
  /** Resolves once the store has read some of the object in the reply. */
  untilRead(): Promise<void>;
}

/** The SDK arms a longer limit only after a delay of its own. */
const STALL_MS = 1500;

/** Sockets' own timers ignore fake clocks, so a stalled socket times out only when the test calls what this gives. */
function holdStallTimers(): (serverSide: Socket) => void {
  const armed = new Set<Socket>();
  const setTimeout = Socket.prototype.setTimeout;
  vi.spyOn(Socket.prototype, "setTimeout").mockImplementation(function (this: Socket, ms, callback) {
    if (ms !== STALL_MS) return setTimeout.call(this, ms, callback);
    armed.add(this);
    return callback ? this.once("timeout", callback) : this;
  });
  return ({ remotePort }) => [...armed].find(({ localPort }) => localPort === remotePort)?.emit("timeout");
}

export type Reply = (response: ServerResponse, request: SeenRequest) => unknown;

/** A store whose requests get these replies in turn. The last one is repeated. Its clock moves only as it waits. */
export async function scriptedS3(replies: Reply[], patience: Partial<S3Patience> = {}, terms: S3Terms = {}) {
  vi.restoreAllMocks();
  // Or a busy machine would have reads duplicated.
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const timeOut = holdStallTimers();
  const counts = noRequests();
  const clock = { nowMs: 0 };
  const seen: SeenRequest[] = [];
  const server = createServer(async (incoming, response) => {
    const { method = "", url = "", headers, socket } = incoming;
    const body = await drain(incoming).catch(() => undefined);
    if (body === undefined) return;
    const readBefore = counts.s3BytesRead;
    const untilRead = async () => {
      while (counts.s3BytesRead === readBefore && !socket.destroyed) await nextTurn();
    };
    const count = seen.push({ method, url, headers, body, socket, untilRead, timeOut: () => timeOut(socket) });
    replies[Math.min(count, replies.length) - 1](response, seen[count - 1]);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  const variables = {
    AWS_ENDPOINT_URL: `http://127.0.0.1:${port}`,
    AWS_ENDPOINT_URL_S3: undefined,
    AWS_REGION: "us-east-1",
    AWS_ACCESS_KEY_ID: "test",
    AWS_SECRET_ACCESS_KEY: "test",
    AWS_PROFILE: undefined,
    AWS_CONFIG_FILE: "/nonexistent",
    AWS_SHARED_CREDENTIALS_FILE: "/nonexistent",
    AWS_WEB_IDENTITY_TOKEN_FILE: undefined,
    AWS_CONTAINER_CREDENTIALS_FULL_URI: undefined,
    AWS_CONTAINER_CREDENTIALS_RELATIVE_URI: undefined,
    AWS_EC2_METADATA_DISABLED: "true",
  };
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);

  const store = new S3Store(counts, terms, {
    ...DEFAULT_PATIENCE,
    maxAttempts: 4,
    stallMs: STALL_MS,
    now: () => clock.nowMs,
    sleep: async (ms) => {
      const untilMs = clock.nowMs + ms;
      await nextTurn();
      clock.nowMs = Math.max(clock.nowMs, untilMs);
    },
    ...patience,
  });
  onTestFinished(() => {
    store.close();
    server.close().closeAllConnections();
    vi.unstubAllEnvs();
    vi.restoreAllMocks();
    vi.useRealTimers();
  });
  return { store, seen, counts, port, clock };
}

export const ok =
  (body = "", headers = {}): Reply =>
  (response) =>
    response.writeHead(200, { etag: '"v1"', ...headers }).end(body);

export const fail =
  (status: number, code: string, headers = {}, message = "Scripted"): Reply =>
  (response) =>
    response.writeHead(status, headers).end(`<Error><Code>${code}</Code><Message>${message}</Message></Error>`);

export const reset: Reply = (response) => response.destroy();
export const timeOut: Reply = (_, request) => request.timeOut();

/** Serves the range asked for; with a fault, only its first bytes. */
export const serve =
  (content: string, fault?: { after: number; by: "cut" | "stall" | "timeout" }): Reply =>
  async (response, { headers, untilRead, timeOut }) => {
    const [, first, last] = /bytes=(\d+)-(\d*)/.exec(headers.range ?? "") ?? [];
    const start = Number(first ?? 0);
    const body = content.slice(start, last ? Number(last) + 1 : undefined);
    const range = first && { "content-range": `bytes ${start}-${start + body.length - 1}/${content.length}` };
    response.writeHead(range ? 206 : 200, { etag: '"v1"', "content-length": body.length, ...range });
    if (fault === undefined) return response.end(body);
    response.write(body.slice(0, fault.after));
    if (fault.by === "stall") return;
    await untilRead();
    return fault.by === "cut" ? response.destroy() : timeOut();
  };
