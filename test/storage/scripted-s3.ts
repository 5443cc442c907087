import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { onTestFinished, vi } from "vitest";
import type { S3Patience } from "../../src/storage/s3-requester.ts";
import { S3Store } from "../../src/storage/s3-store.ts";
import { drain } from "./store-contract.ts";

export interface SeenRequest {
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
  socket: Socket;
}

export type Reply = (response: ServerResponse, request: SeenRequest) => unknown;

/** A store whose requests get these replies in turn. The last one is repeated. */
export async function scriptedS3(replies: Reply[], patience: Partial<S3Patience> = {}) {
  const seen: SeenRequest[] = [];
  const server = createServer(async (incoming, response) => {
    const { method = "", url = "", headers, socket } = incoming;
    const body = await drain(incoming).catch(() => undefined);
    if (body === undefined) return;
    const count = seen.push({ method, url, headers, body, socket });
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

  const counts = { s3Gets: 0, s3Puts: 0, s3BytesRead: 0, s3BytesWritten: 0 };
  const store = new S3Store(counts, {
    maxAttempts: 4,
    firstBackoffMs: 1,
    longestBackoffMs: 4,
    stallMs: 600_000,
    ...patience,
  });
  onTestFinished(() => {
    store.close();
    server.close().closeAllConnections();
    vi.unstubAllEnvs();
    vi.restoreAllMocks();
  });
  return { store, seen, counts, port };
}

export const ok =
  (body = "", headers = {}): Reply =>
  (response) =>
    response.writeHead(200, { etag: '"v1"', ...headers }).end(body);

export const fail =
  (status: number, code: string, headers = {}): Reply =>
  (response) =>
    response.writeHead(status, headers).end(`<Error><Code>${code}</Code><Message>Scripted</Message></Error>`);

export const reset: Reply = (response) => response.destroy();
export const silence: Reply = () => {};

/** Serves the range asked for; with a fault, only its first bytes. */
export const serve =
  (content: string, fault?: { after: number; by: "cut" | "stall" }): Reply =>
  (response, { headers }) => {
    const [, first, last] = /bytes=(\d+)-(\d*)/.exec(headers.range ?? "") ?? [];
    const start = Number(first ?? 0);
    const body = content.slice(start, last ? Number(last) + 1 : undefined);
    const range = first && { "content-range": `bytes ${start}-${start + body.length - 1}/${content.length}` };
    response.writeHead(range ? 206 : 200, { etag: '"v1"', "content-length": body.length, ...range });
    if (fault === undefined) return response.end(body);
    response.write(body.slice(0, fault.after));
    if (fault.by === "cut") setTimeout(() => response.destroy(), 100);
  };
