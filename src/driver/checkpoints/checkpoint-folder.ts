import { HibanaError } from "../../core/errors.ts";
import type { LogicalNode } from "../../plan/logical-node.ts";
import type { StoredCopy } from "../../plan/persistence.ts";
import { foldersAbove } from "../../storage/disk-sync.ts";
import { inParallel } from "../../storage/in-parallel.ts";
import { baseName, isS3Url, joinUrl } from "../../storage/urls.ts";
import { storedVersion } from "../../storage/versions.ts";
import type { Backend } from "../backend.ts";
import type { InputFiles } from "../input-files.ts";
import { copyObject } from "../relay.ts";
import type { Shipping } from "../shipping.ts";
import { type Manifest, type ManifestPartitioning, objectsIn, removeManifest, writeManifest } from "./manifest.ts";

export interface FolderParts {
  readonly backend: Backend;
  readonly shipping: Shipping;
  readonly inputFiles: InputFiles;
}

/** The folder that holds one node's checkpoint. Other runs may be writing their own parts to it. */
export class CheckpointFolder {
  readonly path: string;
  readonly #driver: FolderParts;
  readonly #fingerprint?: string;
  #partNames: ReadonlySet<string> = new Set();

  constructor(driver: FolderParts, path: string, fingerprint?: string) {
    this.path = path;
    this.#driver = driver;
    this.#fingerprint = fingerprint;
  }

  /** If not, tasks write to the work folder, and the driver brings their parts here. */
  get isWithinWorkersReach(): boolean {
    return this.#driver.backend.platform.reachesLocalFiles || isS3Url(this.path);
  }

  /** The manifest's parts, where workers can read them. */
  open(node: LogicalNode, { parts }: Manifest, signal: AbortSignal): Promise<StoredCopy[]> {
    this.#partNames = new Set(parts.map(({ name }) => name));
    const reach = async ({ name, bytes, checksum }: Manifest["parts"][number]): Promise<StoredCopy> => {
      const { url } = await this.#driver.inputFiles.reach(node, { url: joinUrl(this.path, name) }, signal);
      return { url, bytes, checksum };
    };
    return Promise.all(parts.map(reach));
  }

  async commit(copies: readonly StoredCopy[], partitioning?: ManifestPartitioning): Promise<void> {
    const { backend, shipping } = this.#driver;
    const { store } = backend;
    if (!this.isWithinWorkersReach) {
      await inParallel(copies, ({ url }) => copyObject(store, url, joinUrl(this.path, baseName(url))));
    }
    const objects = await objectsIn(store, this.path);
    const parts = copies.map(({ url, bytes, checksum }) => {
      const name = baseName(url);
      const object = objects.get(name);
      if (object?.bytes === bytes) return { name, bytes, checksum, version: storedVersion(object.version) };
      const remedy = "Check that nothing else deletes from the checkpoint directory, and run the action again.";
      throw new HibanaError("CORRUPT", `The checkpoint ${this.path} lost ${name} before it was committed. ${remedy}`);
    });
    await store.sync([
      ...parts.map(({ name }) => joinUrl(this.path, name)),
      this.path,
      ...(await foldersAbove(this.path)),
    ]);
    // From here on they are kept: a write that seems to fail may have gone through.
    this.#partNames = new Set(parts.map(({ name }) => name));
    await writeManifest(store, this.path, {
      parts,
      partitioning,
      fingerprint: this.#fingerprint,
      classes: Object.fromEntries(shipping.shippedClasses().map(({ id, value }) => [id, value.hash])),
    });
  }

  /** Removes what the node's tasks wrote, or began to write, and no manifest names. */
  async removeSpareParts(nodeId: number): Promise<void> {
    const { store, keys } = this.#driver.backend;
    const isSpare = ({ url }: { url: string }): boolean =>
      baseName(url).includes(keys.partMark(nodeId)) && !this.#partNames.has(baseName(url));
    const { objects } = await store.listLevel(this.path, "part-");
    await store.delete(objects.filter(isSpare).map(({ url }) => url));
    await inParallel((await store.listStaged(this.path)).filter(isSpare), (staged) => store.discard(staged));
  }

  /** If a task's complaint names a part of this named checkpoint, no later run will reuse it. */
  async withdrawIfBlamed(complaint: string): Promise<void> {
    const isBlamed = [...this.#partNames].some((name) => complaint.includes(name));
    if (isBlamed && this.#fingerprint) await removeManifest(this.#driver.backend.store, this.path);
  }
}
