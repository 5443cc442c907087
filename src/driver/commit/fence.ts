import { randomUUID } from "node:crypto";
import { HibanaError } from "../../core/errors.ts";
import type { StagedObject } from "../../core/staged-object.ts";
import { SUCCESS } from "../../formats/folder-names.ts";
import { inParallel } from "../../storage/in-parallel.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import { baseName, isS3Url, joinUrl, parentUrl } from "../../storage/urls.ts";
import { writeDeleteNotice } from "./delete-notices.ts";
import { encodeSummary, type FolderSummary } from "./folder-summary.ts";
import { renameIfPresent } from "./local-folders.ts";
import { FENCE_PREFIX, isMarker } from "./output-names.ts";

const FENCE_FILE = "held";

/**
 * A driver makes its changes to an output folder through its fence, a folder named `_FENCE-<id>`. A later save revokes
 * the fence before it begins. From then on the store itself refuses whatever could harm that save, so it does not
 * matter where, or for how long, the first driver was paused.
 *
 * - A write is staged before the fence is checked, and revoking discards what is staged.
 * - On disk, a delete moves the file into the fence's folder, which revoking removes.
 * - On S3, a delete follows a notice, and later saves keep off the names in it. Markers must have the same names, so
 *   they are deleted only if their ETag is unchanged. A store may ignore that, which `PendingMarker` allows for.
 */
export class Fence {
  readonly id = newId();
  readonly url: string;
  readonly #store: ObjectStore;
  readonly #folder: string;

  constructor(store: ObjectStore, folder: string) {
    this.#store = store;
    this.#folder = folder;
    this.url = joinUrl(folder, FENCE_PREFIX + this.id);
  }

  /** The fence is created once and never written again, so a revoked one cannot come back. */
  create(): Promise<void> {
    return this.#store.write(joinUrl(this.url, FENCE_FILE), new Uint8Array(0));
  }

  async isHeld(): Promise<boolean> {
    return (await this.#store.stat(joinUrl(this.url, FENCE_FILE))) !== undefined;
  }

  /** Whether another driver has a fence in the same folder. */
  async hasRival(): Promise<boolean> {
    return (await this.#store.listLevel(this.#folder, FENCE_PREFIX)).folders.some((url) => url !== this.url);
  }

  /** Whatever was read or listed before a check that passes cannot be a later save's. */
  async check(): Promise<void> {
    if (!(await this.isHeld())) throw takenOver(this.#folder);
  }

  /** Revokes other drivers' fences, and then discards the markers that those drivers were about to publish. */
  async revoke(fences: readonly string[], listStaged: () => Promise<StagedObject[]>): Promise<void> {
    for (const url of fences) {
      if (url === this.url) continue;
      // A rename takes effect at once, whereas a folder that is half deleted could still take files.
      const revoked = isS3Url(url) ? url : joinUrl(parentUrl(url), FENCE_PREFIX + newId());
      if (revoked !== url) await renameIfPresent(url, revoked);
      await this.#store.deleteFolder(revoked);
    }
    const markers = (await listStaged()).filter(({ url }) => isMarker(baseName(url)));
    await this.check();
    await inParallel(markers, (staged) => this.#store.discard(staged));
  }

  /** Writes a marker in the output folder. Its content must be this save's alone, so that its ETag is too. */
  async write(name: string, content: Uint8Array, folder: string = this.#folder): Promise<void> {
    const writer = this.#store.openWriter(joinUrl(folder, name));
    await writer.write(content);
    const staged = await writer.stage();
    try {
      await this.#store.sync([staged]);
      await this.check();
      await this.#store.publish(staged);
    } catch (error) {
      await this.#store.discard(staged).catch(() => {});
      throw error;
    }
  }

  /** Without a summary, `_SUCCESS` is empty on disk, where no ETag is needed. */
  writeSuccess(summary?: FolderSummary, folder: string = this.#folder): Promise<void> {
    const content = summary ? encodeSummary(summary, this.id) : Buffer.from(isS3Url(folder) ? this.id : "");
    return this.write(SUCCESS, content, folder);
  }

  /** Deletes files by their paths below the output folder. It throws if the fence was revoked meanwhile. */
  async delete(paths: readonly string[]): Promise<void> {
    if (paths.length === 0) return;
    if (isS3Url(this.#folder)) {
      const markers = paths.filter((path) => isMarker(baseName(path)));
      await inParallel(this.#urlsOf(markers), (url) => this.#deleteIfUnchanged(url));
      await this.#deleteWithNotice(paths.filter((path) => !isMarker(baseName(path))));
    } else {
      await this.#store.delete(this.#urlsOf(paths), { through: this.url });
    }
    await this.check();
  }

  remove(): Promise<void> {
    if (isS3Url(this.url)) return this.#store.delete([joinUrl(this.url, FENCE_FILE)]);
    return this.#store.deleteFolder(this.url);
  }

  #urlsOf(paths: readonly string[]): string[] {
    return paths.map((path) => joinUrl(this.#folder, path));
  }

  /** The notice stays if a request fails, since nobody knows whether that request will still arrive. */
  async #deleteWithNotice(paths: readonly string[]): Promise<void> {
    if (paths.length === 0) return;
    const notice = await writeDeleteNotice(this.#store, this.#folder, newId(), paths);
    if (await this.isHeld()) await this.#store.delete(this.#urlsOf(paths));
    await this.#store.delete([notice]);
  }

  async #deleteIfUnchanged(url: string): Promise<void> {
    const file = await this.#store.stat(url);
    if (file === undefined) return;
    await this.check();
    await this.#store.delete([url], { etag: file.version });
  }
}

export function takenOver(folder: string, outcome: string = "The folder holds what that save left."): HibanaError {
  return new HibanaError(
    "OUTPUT_EXISTS",
    `Another save has taken over ${folder}, because this one seemed to have died. ` +
      `${outcome} Run one save to a folder at a time.`,
  );
}

export function newId(): string {
  return randomUUID().replaceAll("-", "");
}
