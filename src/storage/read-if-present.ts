import { hasCode } from "../core/errors.ts";
import type { ObjectStore } from "./object-store.ts";

export async function readIfPresent(store: Pick<ObjectStore, "read">, url: string): Promise<Buffer | undefined> {
  try {
    return await store.read(url);
  } catch (error) {
    if (hasCode(error, "NOT_FOUND")) return undefined;
    throw error;
  }
}
