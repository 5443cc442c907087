import { S3Client, type S3ClientConfig } from "@aws-sdk/client-s3";
import { HibanaError } from "../core/errors.ts";
import { awsAgents } from "./aws-agents.ts";
import type { S3Terms } from "./object-store.ts";
import { withoutSdkNotice } from "./sdk-notice.ts";

/** A quarter of a Lambda environment's file descriptors. */
const MAX_SOCKETS = 256;
/** S3 closes a connection after a few idle seconds. */
const IDLE_SOCKET_MS = 4000;
const SILENT = { debug() {}, info() {}, warn() {}, error() {} };

interface WithHeaders {
  readonly headers: Record<string, string>;
}

export interface RegionalClient {
  readonly client: S3Client;
  readonly region: string;
}

/** One SDK client for each region in use, over one pool of sockets. */
export class S3Clients {
  /** A reply from each of these buckets has named an object's version. */
  readonly versionedBuckets = new Set<string>();
  readonly #agents = awsAgents({ maxSockets: MAX_SOCKETS });
  readonly #terms: S3Terms;
  readonly #byRegion = new Map<string | undefined, Promise<RegionalClient>>();
  readonly #regionOfBucket = new Map<string, string>();
  readonly #stallMs: number;
  #lastUseMs = 0;

  constructor(terms: S3Terms, stallMs: number) {
    this.#terms = terms;
    this.#stallMs = stallMs;
  }

  clientFor(bucket: string): Promise<RegionalClient> {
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
    this.#agents.httpAgent.destroy();
    this.#agents.httpsAgent.destroy();
  }

  /** A frozen Lambda environment runs no timers and sees no hang-ups, so only the wall clock can tell. */
  #dropStaleSockets(): void {
    if (Date.now() - this.#lastUseMs > IDLE_SOCKET_MS) {
      const { httpAgent, httpsAgent } = this.#agents;
      const idle = [httpAgent, httpsAgent].flatMap((agent) => Object.values(agent.freeSockets).flat());
      for (const socket of idle) socket?.destroy();
    }
    this.#lastUseMs = Date.now();
  }

  async #create(region: string | undefined): Promise<RegionalClient> {
    const config: S3ClientConfig = {
      region,
      // The SDK's retries go uncounted, skip 409 and cut bodies, and switch off when their budget is spent.
      maxAttempts: 1,
      expectContinueHeader: false,
      // Or a streamed upload that fails prints a warning, though it is retried.
      logger: SILENT,
      // Uploads bring their own checksums.
      requestChecksumCalculation: "WHEN_REQUIRED",
      responseChecksumValidation: "WHEN_REQUIRED",
      requestHandler: { ...this.#agents, socketTimeout: this.#stallMs },
    };
    const client = withoutSdkNotice(() => new S3Client(config));
    const ownRegion = await client.config.region().catch((cause: unknown) => {
      const message = "S3 needs an AWS region. Set AWS_REGION, such as us-east-1, or put one in your AWS profile.";
      throw new HibanaError("BAD_ARGUMENT", message, { cause });
    });
    // A custom endpoint seldom has a DNS name for each bucket.
    client.config.forcePathStyle = (await client.config.serviceConfiguredEndpoint?.()) !== undefined;
    this.#handleBillingHeaders(client);
    return { client, region: ownRegion };
  }

  /** Every kind of request agrees to pay in the same way, and many kinds of reply show that versions are kept. */
  #handleBillingHeaders(client: S3Client): void {
    client.middlewareStack.add(
      (next) => async (args) => {
        if (this.#terms.requesterPays) (args.request as WithHeaders).headers["x-amz-request-payer"] = "requester";
        const result = await next(args);
        const version = (result.response as WithHeaders).headers["x-amz-version-id"] ?? "null";
        if (version !== "null") this.versionedBuckets.add((args.input as { Bucket: string }).Bucket);
        return result;
      },
      { step: "build" },
    );
  }
}
