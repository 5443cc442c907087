import { decodeValue, encodeValue } from "../codec/value.ts";
import { NO_CLASSES } from "../core/class-registry.ts";
import { type Body, MAX_INLINE_BODY_BYTES } from "../plan/lambda-messages.ts";
import type { ObjectStore } from "../storage/object-store.ts";

export async function packBody(message: object, store: ObjectStore, overflowUrl: string): Promise<Body> {
  const bytes = encodeValue(message, NO_CLASSES);
  if (bytes.length <= MAX_INLINE_BODY_BYTES) return { base64: bytes.toString("base64") };
  await store.write(overflowUrl, bytes);
  return { url: overflowUrl };
}

export async function unpackBody<T>(body: Body, store: ObjectStore): Promise<T> {
  const bytes = "url" in body ? await store.read(body.url) : Buffer.from(body.base64, "base64");
  return decodeValue(bytes, NO_CLASSES) as T;
}
