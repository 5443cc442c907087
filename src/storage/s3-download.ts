import type { Readable } from "node:stream";
import { GetObjectCommand } from "@aws-sdk/client-s3";
import { HibanaError } from "../core/errors.ts";
import type { ReadOptions } from "./object-store.ts";
import { statusOf } from "./s3-errors.ts";
import { type S3Request, type S3Requester, Tries } from "./s3-requester.ts";
import { inputChanged } from "./store-errors.ts";

/** An object's raw bytes. A body that is cut or stalls is resumed where it stopped, from the same version. */
export async function* download(s3: S3Requester, url: string, options: ReadOptions): AsyncGenerator<Buffer> {
  const request: S3Request = { verb: "read", url, signal: options.signal };
  let { start: position = 0, end = Number.POSITIVE_INFINITY, version } = options;
  let tries = new Tries();

  while (position < end) {
    let body: Readable | undefined;
    try {
      const { client, object, options: sendOptions, count } = await s3.startAttempt(request, tries);
      const range = rangeHeader(position, end);
      const reply = await client.send(new GetObjectCommand({ ...object, Range: range, IfMatch: version }), sendOptions);
      body = reply.Body as Readable;
      s3.succeeded(request);

      version ??= reply.ETag;
      if (reply.ETag !== version) throw inputChanged(url);
      if (range !== undefined && !reply.ContentRange?.startsWith(`bytes ${position}-`)) {
        throw new HibanaError("STORAGE", `Cannot read ${url}: the server did not honour the range ${range}.`);
      }
      const replyEnd = position + (reply.ContentLength ?? Number.POSITIVE_INFINITY);
      end = Math.min(end, replyEnd);

      for await (const chunk of body as AsyncIterable<Buffer>) {
        options.signal?.throwIfAborted();
        count("s3BytesRead", chunk.length);
        position += chunk.length;
        tries = new Tries();
        yield chunk;
      }
      return;
    } catch (error) {
      // The range starts at or past the object's end.
      if (statusOf(error) === 416) return;
      await s3.recover(request, error, tries);
    } finally {
      // An unread body would keep its socket for good.
      body?.destroy();
    }
  }
}

function rangeHeader(start: number, end: number): string | undefined {
  if (Number.isFinite(end)) return `bytes=${start}-${end - 1}`;
  return start > 0 ? `bytes=${start}-` : undefined;
}
