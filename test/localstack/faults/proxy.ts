import { type IncomingMessage, request as send } from "node:http";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { serve } from "../../faults/service.ts";
import { endpoint } from "./cloud.ts";

/** All but the first two let the request take effect. */
export const FAULTS = ["refused", "reset", "reply lost", "reply replaced", "body cut", "delayed"] as const;
export type Fault = (typeof FAULTS)[number];

export interface ProxiedRequest {
  readonly method: string;
  readonly path: string;
  readonly body: Buffer;
}

const DELAY_MS = 400;
const SLOW_DOWN = "<Error><Code>SlowDown</Code><Message>Reduce your request rate.</Message></Error>";

/** Passes requests on to LocalStack, with the fault that `choose` gives for each. Gives its URL. */
export function startProxy(choose: (request: ProxiedRequest) => Promise<Fault | undefined> | Fault | undefined) {
  return serve(async (request, response) => {
    const { method = "GET", url: path = "/", headers } = request;
    const fail = () => response.writeHead(503).end(path.startsWith("/20") ? "" : SLOW_DOWN);
    try {
      const body = await buffer(request);
      const fault = await choose({ method, path, body });
      if (fault === "refused") return fail();
      if (fault === "reset") return response.destroy();
      const reply = await new Promise<IncomingMessage>((resolve, reject) => {
        send(endpoint + path, { method, headers, agent: false }, resolve)
          .on("error", reject)
          .end(body);
      });
      const content = await buffer(reply);
      if (fault === "reply lost") return response.destroy();
      if (fault === "reply replaced") return fail();
      if (fault === "delayed") await sleep(DELAY_MS);
      response.writeHead(reply.statusCode ?? 500, { ...reply.headers, connection: "keep-alive" });
      if (fault !== "body cut") return response.end(content);
      return response.write(content.subarray(0, content.length >> 1), () => response.destroy());
    } catch {
      // The client went away, as a killed function does.
      return response.destroy();
    }
  });
}
