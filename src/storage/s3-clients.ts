import http from "node:http";
import https from "node:https";
import { S3Client } from "@aws-sdk/client-s3";
import { HibanaError } from "../core/errors.ts";
import { silenceSdkNotice } from "./sdk-notice.ts";

/** A quarter of a Lambda environment's file descriptors. */
const MAX_SOCKETS = 256;
/** S3 closes a connection after a few idle seconds. */
const IDLE_SOCKET_MS = 4000;
const CONNECT_TIMEOUT_MS = 10_000;
const SILENT = { debug() {}, info() {}, warn() {}, error() {} };

/** One SDK client for each region in use, over one pool of sockets. */
export class S3Clients {
  readonly #httpAgent = new http.Agent({ keepAlive: true, maxSockets: MAX_SOCKETS });
  readonly #httpsAgent = new https.Agent({ keepAlive: true, maxSockets: MAX_SOCKETS });
  readonly #byRegion = new Map<string | undefined, Promise<S3Client>>();
  readonly #regionOfBucket = new Map<string, string>();
  readonly #stallMs: number;
  #lastUseMs = 0;

  constructor(stallMs: number) {
    this.#stallMs = stallMs;
  }

  clientFor(bucket: string): Promise<S3Client> {
    this.#dropStaleSockets();
    const region = this.#regionOfBucket.get(bucket);
    const client = this.#byRegion.get(region) ?? this.#create(region);
    this.#byRegion.set(region, client);
    return client;
  }

  noteRegion(bucket: string, region: string): void {
    this.#regionOfBucket.set(bucket, region);
  }

  close(): void {
    this.#httpAgent.destroy();
    this.#httpsAgent.destroy();
  }

  /** A frozen Lambda environment runs no timers and sees no hang-ups, so only the wall clock can tell. */
  #dropStaleSockets(): void {
    if (Date.now() - this.#lastUseMs > IDLE_SOCKET_MS) {
      const idle = [this.#httpAgent, this.#httpsAgent].flatMap((agent) => Object.values(agent.freeSockets).flat());
      for (const socket of idle) socket?.destroy();
    }
    this.#lastUseMs = Date.now();
  }

  async #create(region: string | undefined): Promise<S3Client> {
    silenceSdkNotice();
    const client = new S3Client({
      region,
      // The SDK's retries go uncounted, skip 409 and cut bodies, and switch off when their budget is spent.
      maxAttempts: 1,
      expectContinueHeader: false,
      // Or a streamed upload that fails prints a warning, though it is retried.
      logger: SILENT,
      // Uploads bring their own checksums.
      requestChecksumCalculation: "WHEN_REQUIRED",
      responseChecksumValidation: "WHEN_REQUIRED",
      requestHandler: {
        httpAgent: this.#httpAgent,
        httpsAgent: this.#httpsAgent,
        connectionTimeout: CONNECT_TIMEOUT_MS,
        socketTimeout: this.#stallMs,
      },
    });
    await client.config.region().catch((cause: unknown) => {
      const message = "S3 needs an AWS region. Set AWS_REGION, such as us-east-1, or put one in your AWS profile.";
      throw new HibanaError("BAD_ARGUMENT", message, { cause });
    });
    // A custom endpoint seldom has a DNS name for each bucket.
    client.config.forcePathStyle = (await client.config.serviceConfiguredEndpoint?.()) !== undefined;
    return client;
  }
}
