import { once } from "node:events";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { onTestFinished, vi } from "vitest";

export interface Answer {
  readonly status: number;
  readonly headers: Record<string, string | string[] | undefined>;
  readonly body: Buffer | string;
}

export type Interceptor = (
  call: { readonly method: string; readonly path: string; readonly body: Buffer },
  passOn: (body?: Buffer | string) => Promise<Answer>,
) => Answer | Promise<Answer>;

/** Until the test ends, this process and its children reach one of LocalStack's services through `intercept`. */
export async function relay(service: "LAMBDA" | "S3", intercept: Interceptor): Promise<void> {
  const server = createServer(async (incoming, outgoing) => {
    const { method = "GET", url: path = "/", headers } = incoming;
    async function passOn(body: Buffer | string): Promise<Answer> {
      const options = { method, path, headers: { ...headers, "content-length": Buffer.byteLength(body) } };
      const [response] = await once(request(String(process.env.AWS_ENDPOINT_URL), options).end(body), "response");
      return { status: response.statusCode, headers: response.headers, body: await buffer(response) };
    }
    try {
      const body = await buffer(incoming);
      const answer = await intercept({ method, path, body }, (changed = body) => passOn(changed));
      const { "transfer-encoding": _, ...kept } = answer.headers;
      const length = method === "HEAD" ? {} : { "content-length": Buffer.byteLength(answer.body) };
      outgoing.writeHead(answer.status, { ...kept, ...length }).end(answer.body);
    } catch {
      outgoing.destroy();
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  vi.stubEnv(`AWS_ENDPOINT_URL_${service}`, `http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    server.close().closeAllConnections();
  });
}
