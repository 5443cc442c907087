import type { ObjectStore, ObjectWriter, ReadOptions } from "../storage/object-store.ts";

/** Copies an object through the driver, between its own disk and where workers can reach. */
export async function copyObject(store: ObjectStore, from: string, to: string, version?: string): Promise<void> {
  await (await copyingWriter(store, from, to, { version })).finish();
}

/** A writer that has been given the whole object, for the caller to finish or stage. */
export async function copyingWriter(
  store: ObjectStore,
  from: string,
  to: string,
  options: ReadOptions,
): Promise<ObjectWriter> {
  const writer = store.openWriter(to);
  try {
    for await (const chunk of store.stream(from, options)) await writer.write(chunk);
  } catch (error) {
    await writer.abort().catch(() => {});
    throw error;
  }
  return writer;
}
