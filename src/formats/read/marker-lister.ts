import { hasCode } from "../../core/errors.ts";
import type { Limiter } from "../../storage/in-parallel.ts";
import type { FolderListing } from "../../storage/object-store.ts";
import type { Lister } from "./folder-cache.ts";

/** Lists only the names with a prefix, since a folder above the input may hold millions of others. */
export type MarkerLister = (folder: string, prefix: string) => Promise<FolderListing>;

/** Each folder is asked once for each prefix. */
export function markerLister(store: Lister, limit: Limiter): MarkerLister {
  const listings = new Map<string, Promise<FolderListing>>();
  const list: MarkerLister = (folder, prefix) =>
    limit(() => store.listLevel(folder, prefix)).catch((error) => {
      // A reader may be allowed into a folder and not into those above it.
      if (!hasCode(error, "ACCESS_DENIED")) throw error;
      return { objects: [], folders: [] };
    });
  return (folder, prefix) => {
    const key = `${folder}\0${prefix}`;
    const listing = listings.get(key) ?? list(folder, prefix);
    listings.set(key, listing);
    return listing;
  };
}
