import { isPending, PENDING } from "../../formats/folder-names.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import { readIfPresent } from "../../storage/read-if-present.ts";
import { baseName, isS3Url, joinUrl } from "../../storage/urls.ts";
import { type Fence, newId } from "./fence.ts";

/**
 * A folder's `_PENDING`. A store that ignores a delete's ETag lets a paused driver delete a later save's. So on S3 the
 * marker gets a copy before anything depends on it, under a name that is never used again. Either one marks the folder.
 */
export class PendingMarker {
  readonly #store: ObjectStore;
  readonly #folder: string;
  readonly #fence: Fence;
  /** The content that this driver last read or wrote, until it has secured it. */
  #unsecured: Buffer | undefined;

  constructor(store: ObjectStore, folder: string, fence: Fence) {
    this.#store = store;
    this.#folder = folder;
    this.#fence = fence;
  }

  async read(): Promise<Buffer | undefined> {
    this.#unsecured = await readPending(this.#store, this.#folder);
    return this.#unsecured;
  }

  async write(content: Buffer): Promise<void> {
    await this.#fence.write(PENDING, content);
    this.#unsecured = content;
  }

  /** Makes sure that the marker stays, before anything depends on it. On disk, only a power cut could take it. */
  async secure(): Promise<void> {
    if (this.#unsecured === undefined) return;
    await (isS3Url(this.#folder) ? this.#copy(this.#unsecured) : this.#store.sync([this.#folder]));
    this.#unsecured = undefined;
  }

  async delete(): Promise<void> {
    await this.#fence.delete(await copiesIn(this.#store, this.#folder));
    await this.#fence.delete([PENDING]);
  }

  /** Makes the copy, and deletes earlier ones. Two copies show that neither has been acted on since, so either will do. */
  async #copy(content: Buffer): Promise<void> {
    const earlier = await copiesIn(this.#store, this.#folder);
    await this.#fence.write(`${PENDING}-${newId()}`, content);
    await this.#fence.delete(earlier);
  }
}

export async function readPending(store: ObjectStore, folder: string): Promise<Buffer | undefined> {
  const content = await readIfPresent(store, joinUrl(folder, PENDING));
  if (content !== undefined) return content;
  const [copy] = await copiesIn(store, folder);
  return copy === undefined ? undefined : readIfPresent(store, joinUrl(folder, copy));
}

async function copiesIn(store: ObjectStore, folder: string): Promise<string[]> {
  if (!isS3Url(folder)) return [];
  const { objects } = await store.listLevel(folder, `${PENDING}-`);
  return objects.map(({ url }) => baseName(url)).filter(isPending);
}
