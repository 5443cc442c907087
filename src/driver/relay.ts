import type { ObjectStore } from "../storage/object-store.ts";

/** Copies an object through the driver, between its own disk and where workers can reach. */
export async function copyObject(store: ObjectStore, from: string, to: string, version?: string): Promise<void> {
  const writer = store.openWriter(to);
  try {
    for await (const chunk of store.stream(from, { version })) await writer.write(chunk);
  } catch (error) {
    await writer.abort().catch(() => {});
    throw error;
  }
  await writer.finish();
}
