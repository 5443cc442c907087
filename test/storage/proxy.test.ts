import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer as createHttpServer, type IncomingMessage, type Server } from "node:http";
import { createServer as createHttpsServer } from "node:https";
import { type AddressInfo, connect } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { GetAccountSettingsCommand } from "@aws-sdk/client-lambda";
import { expect, onTestFinished, test, vi } from "vitest";
import { controlClient, invokingClient } from "../../src/executors/lambda/lambda-client.ts";
import { isPlatformVariable } from "../../src/plan/environment.ts";
import { failedToConnect } from "../../src/storage/aws-agents.ts";
import { newFolder } from "../support/contexts.ts";
import { ok, scriptedS3 } from "./scripted-s3.ts";

const URL = "s3://bucket/key";

async function listen(server: Server): Promise<number> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return (server.address() as AddressInfo).port;
}

function selfSigned(): { key: Buffer; cert: Buffer } {
  const folder = newFolder();
  const request =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test -keyout key -out cert";
  execFileSync("openssl", request.split(" "), { cwd: folder, stdio: "ignore" });
  return { key: readFileSync(join(folder, "key")), cert: readFileSync(join(folder, "cert")) };
}

/** Starts an AWS endpoint that speaks TLS, and a proxy that reaches only that. */
async function setUp(proxyStatus = "200 OK") {
  const { store } = await scriptedS3([ok()]);
  const port = await listen(createHttpsServer(selfSigned(), (_, response) => response.end("{}")));
  const tunnels: IncomingMessage[] = [];
  const proxy = createHttpServer().on("connect", (request, socket) => {
    tunnels.push(request);
    socket.write(`HTTP/1.1 ${proxyStatus}\r\n\r\n`);
    pipeline(socket, connect(port, "127.0.0.1"), socket, () => {});
  });
  const proxyAddress = `me:secret@127.0.0.1:${await listen(proxy)}`;
  for (const name of ["https_proxy", "no_proxy", "NO_PROXY", "AWS_ENDPOINT_URL_LAMBDA"]) vi.stubEnv(name, undefined);
  vi.stubEnv("HTTPS_PROXY", `http://${proxyAddress}`);
  vi.stubEnv("AWS_ENDPOINT_URL", `https://127.0.0.1:${port}`);
  vi.stubEnv("NODE_TLS_REJECT_UNAUTHORIZED", "0");
  return { store, tunnels, port, proxyAddress };
}

test("S3 requests share one tunnel, which gets the proxy's password", async () => {
  const { store, tunnels, port } = await setUp();
  await store.write(URL, Buffer.from("abc"));
  expect(String(await store.read(URL))).toBe("{}");
  expect(tunnels.map(({ url }) => url)).toEqual([`127.0.0.1:${port}`]);
  expect(tunnels[0].headers["proxy-authorization"]).toBe(`Basic ${btoa("me:secret")}`);
});

test.each([invokingClient, controlClient])("%o goes through a proxy that is named with no scheme", async (open) => {
  const { tunnels, proxyAddress } = await setUp();
  vi.stubEnv("HTTPS_PROXY", proxyAddress);
  const client = open();
  await client.send(new GetAccountSettingsCommand()).finally(() => client.destroy());
  expect(tunnels).toHaveLength(1);
});

test("a host in NO_PROXY is reached directly", async () => {
  const { store, tunnels } = await setUp();
  vi.stubEnv("NO_PROXY", "example.com, 127.0.0.1");
  expect([String(await store.read(URL)), tunnels]).toEqual(["{}", []]);
});

test("the server's certificate is still checked", async () => {
  const { store } = await setUp();
  vi.stubEnv("NODE_TLS_REJECT_UNAUTHORIZED", undefined);
  await expect(store.read(URL)).rejects.toThrow(/self.signed/);
});

test("a proxy's refusal is named, without its password, and counts as never sent", async () => {
  const { store } = await setUp("407 Proxy Authentication Required");
  const error = await store.read(URL).catch((thrown) => thrown);
  expect(error.message).toMatch(/proxy did not connect.*407.*HTTPS_PROXY/);
  expect(error.message).not.toContain("secret");
  expect(failedToConnect(error.cause)).toBe(true);
});

test("a SOCKS proxy is refused with the reason", async () => {
  const { store, proxyAddress } = await setUp();
  vi.stubEnv("HTTPS_PROXY", `socks5://${proxyAddress}`);
  await expect(store.read(URL)).rejects.toThrow(/not an http:\/\/ or https:\/\/ URL.*HTTPS_PROXY/);
});

test("local workers keep the proxy's variables", () => {
  expect(["HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"].every(isPlatformVariable)).toBe(true);
});
