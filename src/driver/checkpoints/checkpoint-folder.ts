import { HibanaError } from "../../core/errors.ts";
import type { StoredCopy } from "../../plan/persistence.ts";
import type { PlanNode } from "../../plan/plan-node.ts";
import { inParallel } from "../../storage/in-parallel.ts";
import { baseName, isS3Url, joinUrl } from "../../storage/urls.ts";
import type { Engine } from "../engine.ts";
import { copyObject } from "../relay.ts";
import { describePartitioning } from "./kept-partitioning.ts";
import { type Manifest, objectsIn, removeManifest, writeManifest } from "./manifest.ts";

/** The folder that holds one node's checkpoint. Other runs may be writing their own parts to it. */
export class CheckpointFolder {
  readonly path: string;
  readonly #engine: Engine;
  readonly #fingerprint?: string;
  #partNames: ReadonlySet<string> = new Set();

  constructor(engine: Engine, path: string, fingerprint?: string) {
    this.path = path;
    this.#engine = engine;
    this.#fingerprint = fingerprint;
  }

  /** If not, tasks write to the work folder, and the driver brings their parts here. */
  get isWithinWorkersReach(): boolean {
    return this.#engine.backend.platform.reachesLocalFiles || isS3Url(this.path);
  }

  /** The manifest's parts, where workers can read them. */
  open(node: PlanNode, { parts }: Manifest, signal: AbortSignal): Promise<StoredCopy[]> {
    this.#partNames = new Set(parts.map(({ name }) => name));
    const reach = async ({ name, bytes, checksum }: Manifest["parts"][number]): Promise<StoredCopy> => {
      const { url } = await this.#engine.inputFiles.reach(node, { url: joinUrl(this.path, name) }, signal);
      return { url, bytes, checksum };
    };
    return Promise.all(parts.map(reach));
  }

  async commit(node: PlanNode, copies: readonly StoredCopy[], madeCalls: boolean): Promise<void> {
    const { backend, shipping } = this.#engine;
    const { store } = backend;
    if (!this.isWithinWorkersReach) {
      await inParallel(copies, ({ url }) => copyObject(store, url, joinUrl(this.path, baseName(url))));
    }
    const objects = await objectsIn(store, this.path);
    const parts = copies.map(({ url, bytes, checksum }) => {
      const name = baseName(url);
      const object = objects.get(name);
      if (object?.bytes === bytes) return { name, bytes, checksum, version: object.version };
      const remedy = "Check that nothing else deletes from the checkpoint directory, and run the action again.";
      throw new HibanaError("CORRUPT", `The checkpoint ${this.path} lost ${name} before it was committed. ${remedy}`);
    });
    // From here on they are kept: a write that seems to fail may have gone through.
    this.#partNames = new Set(parts.map(({ name }) => name));
    await writeManifest(store, this.path, {
      parts,
      partitioning: describePartitioning(node, shipping.classes),
      madeCalls,
      fingerprint: this.#fingerprint,
      classes: Object.fromEntries(shipping.shippedClasses().map(({ id, value }) => [id, value.hash])),
    });
  }

  /** Removes what the node's tasks wrote, or began to write, and no manifest names. */
  async removeSpareParts(nodeId: number): Promise<void> {
    const { store, keys } = this.#engine.backend;
    const isSpare = ({ url }: { url: string }): boolean =>
      baseName(url).includes(keys.partMark(nodeId)) && !this.#partNames.has(baseName(url));
    const { objects } = await store.listLevel(this.path, "part-");
    await store.delete(objects.filter(isSpare).map(({ url }) => url));
    await inParallel((await store.listStaged(this.path)).filter(isSpare), (staged) => store.discard(staged));
  }

  /** If a task's complaint names a part of this named checkpoint, no later run will reuse it. */
  async withdrawIfBlamed(complaint: string): Promise<void> {
    const isBlamed = [...this.#partNames].some((name) => complaint.includes(name));
    if (isBlamed && this.#fingerprint) await removeManifest(this.#engine.backend.store, this.path);
  }
}
