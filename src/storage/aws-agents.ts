import http from "node:http";
import https from "node:https";
import type { Duplex } from "node:stream";
import { HttpsProxyAgent } from "hpagent";
import { getProxyForUrl } from "proxy-from-env";
import { sharedLookup } from "./shared-lookup.ts";

/** The limit covers the DNS lookup, TCP, a proxy's tunnel and TLS. */
const CONNECT_TIMEOUT_MS = 10_000;

export interface AwsAgents {
  readonly httpAgent: http.Agent;
  readonly httpsAgent: https.Agent;
}

type Connected = (error: Error | null, socket?: Duplex) => void;

/** Node documents this method of an agent, which either returns the socket or passes it to the callback. */
interface Connector {
  createConnection(options: http.ClientRequestArgs, connected: Connected): Duplex | undefined;
}

const connectionFailures = new WeakSet<object>();

/** Tells whether the error came before there was a connection, so that no byte of the request reached the server. */
export function failedToConnect(error: unknown): boolean {
  return connectionFailures.has(error as object);
}

/** Makes the agents for an SDK client. They share DNS lookups, honour HTTPS_PROXY, and time their own connecting. */
export function awsAgents(options: http.AgentOptions = {}): AwsAgents {
  const settings = { keepAlive: true, lookup: sharedLookup, ...options };
  const [httpAgent, httpsAgent] = [new http.Agent(settings), new https.Agent(settings)];

  const plain = httpAgent as unknown as Connector;
  const connectPlain = plain.createConnection.bind(plain);
  plain.createConnection = (target, connected) => watch(connectPlain(target, connected) as Duplex, "connect", target);

  const secure = httpsAgent as unknown as Connector;
  const connectSecure = secure.createConnection.bind(secure);
  secure.createConnection = (target, connected) => {
    const proxy = proxyFor(target);
    if (proxy === undefined) return watch(connectSecure(target, connected) as Duplex, "secureConnect", target);
    tunnel(proxy, target, connected);
    return undefined;
  };
  return { httpAgent, httpsAgent };
}

/** ALL_PROXY alone is not enough, since it often names a SOCKS server. */
function proxyFor({ host, port }: http.ClientRequestArgs): string | undefined {
  const typed = process.env.https_proxy || process.env.HTTPS_PROXY;
  if (!typed) return undefined;
  const authority = host?.includes(":") ? `[${host}]` : host;
  if (getProxyForUrl(`https://${authority}:${port}`) === "") return undefined;
  // To curl and the AWS CLI, a proxy with no scheme is an HTTP one.
  return typed.includes("://") ? typed : `http://${typed}`;
}

function tunnel(proxy: string, target: http.ClientRequestArgs, connected: Connected): void {
  // The messages leave out the proxy's URL, which may hold a password.
  const fail = (reason: string, code?: string): void => {
    const error = Object.assign(new Error(`${reason}. Check HTTPS_PROXY and NO_PROXY`), { code });
    connectionFailures.add(error);
    connected(error);
  };
  if (!URL.canParse(proxy) || !/^https?:/i.test(proxy)) {
    process.nextTick(fail, "The proxy's address is not an http:// or https:// URL");
    return;
  }
  const agent = new HttpsProxyAgent({ proxy }) as unknown as Connector;
  agent.createConnection({ ...target, timeout: CONNECT_TIMEOUT_MS }, (error, socket) => {
    if (socket) return connected(null, watch(socket, "secureConnect", target));
    fail(`The proxy did not connect to ${target.host} (${error?.message})`, (error as NodeJS.ErrnoException).code);
  });
}

/** Ends a connection that takes too long to make, and remembers the errors of one that was never made. */
function watch(socket: Duplex, readyEvent: "connect" | "secureConnect", { host }: http.ClientRequestArgs): Duplex {
  const timer = setTimeout(() => {
    const message = `No connection to ${host} was made in ${CONNECT_TIMEOUT_MS / 1000} s`;
    socket.destroy(Object.assign(new Error(message), { code: "ETIMEDOUT" }));
  }, CONNECT_TIMEOUT_MS);
  const remember = (error: Error): void => void connectionFailures.add(error);
  socket.once("error", remember).once("close", () => clearTimeout(timer));
  return socket.once(readyEvent, () => {
    clearTimeout(timer);
    socket.off("error", remember);
  });
}
