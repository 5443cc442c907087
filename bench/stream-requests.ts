// stream-requests.ts INPUT BATCHES DIR...: run by stream.ts on LocalStack. It copies each stream's folder to S3, goes on
// with it for some batches, and prints the requests per batch of the driver and the workers together.
import { once } from "node:events";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { basename, relative } from "node:path";
import { CreateBucketCommand, S3Client } from "@aws-sdk/client-s3";
import { copyObject } from "../src/driver/relay.ts";
import { AnyStore } from "../src/storage/any-store.ts";
import { withoutSdkNotice } from "../src/storage/sdk-notice.ts";
import { countUsers, withContext } from "./stream.ts";

const BUCKET = "stream-benchmark";

const [input, batches, ...dirs] = process.argv.slice(2);
const localStack = String(process.env.AWS_ENDPOINT_URL);
let requests = 0;

const counter = createServer((incoming, outgoing) => {
  requests++;
  const { method, url: path, headers } = incoming;
  const passedOn = request(localStack, { method, path, headers }, (response) => {
    response.pipe(outgoing.writeHead(Number(response.statusCode), response.headers));
  });
  incoming.pipe(passedOn.on("error", () => outgoing.destroy()));
});
await once(counter.listen(0, "127.0.0.1"), "listening");
process.env.AWS_ENDPOINT_URL_S3 = `http://127.0.0.1:${(counter.address() as AddressInfo).port}`;

/** The first batch is left out, as it also reads the state into new workers. */
async function requestsPerBatch(localDir: string): Promise<number> {
  const dir = `s3://${BUCKET}/${basename(localDir)}`;
  const store = new AnyStore();
  for (const { url } of await store.list(localDir)) await copyObject(store, url, `${dir}/${relative(localDir, url)}`);
  store.close();

  const counts: number[] = [];
  const done = new AbortController();
  await withContext((sc) =>
    countUsers(sc, { dir, input, signal: done.signal }, () => {
      if (counts.push(requests) > Number(batches)) done.abort();
    }),
  );
  return (counts[counts.length - 1] - counts[1]) / (counts.length - 2);
}

await withoutSdkNotice(() => new S3Client({ forcePathStyle: true })).send(new CreateBucketCommand({ Bucket: BUCKET }));
const figures: number[] = [];
for (const dir of dirs) figures.push(await requestsPerBatch(dir));
console.log(JSON.stringify(figures));
counter.close().closeAllConnections();
