import type { ObjectStore } from "./object-store.ts";

/** Leaves nothing behind on failure. */
export async function writeObject(
  store: Pick<ObjectStore, "openWriter">,
  url: string,
  chunks: Iterable<Uint8Array> | AsyncIterable<Uint8Array>,
  signal?: AbortSignal,
): Promise<void> {
  const writer = store.openWriter(url);
  try {
    for await (const chunk of chunks) {
      signal?.throwIfAborted();
      await writer.write(chunk);
    }
  } catch (error) {
    // The first failure is the one that explains.
    await writer.abort().catch(() => {});
    throw error;
  }
  await writer.finish();
}
