import type { RelayedFile, StagedFile } from "../../plan/save.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import { joinUrl } from "../../storage/urls.ts";

/** Copies a part from the relay folder to its place in the output folder, still out of sight. */
export async function fetchRelayed(
  store: ObjectStore,
  folder: string,
  { path, relayUrl }: RelayedFile,
  signal: AbortSignal,
): Promise<StagedFile> {
  const writer = store.openWriter(joinUrl(folder, path));
  try {
    for await (const chunk of store.stream(relayUrl, { signal })) await writer.write(chunk);
    return { path, staged: await writer.stage() };
  } catch (error) {
    await writer.abort();
    throw error;
  }
}
