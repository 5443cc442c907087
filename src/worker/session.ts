import { LRUCache } from "lru-cache";
import { decodeValue } from "../codec/value.ts";
import { NO_CLASSES } from "../core/class-registry.ts";
import { hasCode } from "../core/errors.ts";
import type { PackageDisk } from "../packages/package-disk.ts";
import type { Attachment, StagePlan } from "../plan/invocation.ts";
import type { ObjectStore } from "../storage/object-store.ts";
import { LoadedStage, WarmFunctions } from "./loaded-stage.ts";
import { InputMissing } from "./outcome-of-error.ts";
import { PackageLoader } from "./revive/package-loader.ts";
import { Realm } from "./revive/realm.ts";
import { SharedVariables } from "./shared-variables.ts";
import { WithheldVariables } from "./withheld-variables.ts";

const MAX_LOADED_STAGES = 8;

/** One bundle's code, with all that has been built from it. */
interface Loaded {
  readonly bundleId: string | undefined;
  readonly realm: Realm;
  readonly packages: PackageLoader;
  readonly variables: SharedVariables;
  readonly warm: WarmFunctions;
  readonly stages: LRUCache<string, LoadedStage>;
  hasRunWorkerInit?: boolean;
  initialized: boolean;
}

/** What a warm worker remembers of one context between its tasks. */
export class Session {
  /** Packages that cannot be loaded afresh have been set up, and another realm would set them up a second time. */
  needsNewProcess = false;
  readonly withheld: WithheldVariables = new WithheldVariables();
  readonly #store: ObjectStore;
  readonly #broadcastBytes: number;
  readonly #packageDisk: PackageDisk | undefined;
  #loaded?: Loaded;

  constructor(store: ObjectStore, broadcastBytes: number, packageDisk?: PackageDisk) {
    this.#packageDisk = packageDisk;
    this.#store = store;
    this.#broadcastBytes = broadcastBytes;
  }

  async stage(attachment: Attachment): Promise<LoadedStage> {
    // A package that was refused a variable may have settled on a default.
    if (this.#loaded?.realm.isSpoiled || this.#loaded?.packages.hasLostFiles || this.withheld.refusal)
      await this.close();
    this.withheld.refusal = undefined;
    const known = this.#loaded?.stages.get(attachment.id);
    if (known && !known.isSpoiled) {
      this.withheld.watch(known.plan.withheldVariables);
      return known;
    }
    const plan = decodeValue(await this.#fetch(attachment), NO_CLASSES) as StagePlan;
    const loaded = await this.#loadBundle(plan.bundle);
    if (this.needsNewProcess) throw new Error("The worker must be replaced.");
    const { realm, variables, packages } = loaded;
    this.withheld.watch(plan.withheldVariables);
    if (plan.packageFiles) await packages.open(plan.packageFiles);
    const resolver = await variables.load(plan, (broadcast) => this.#fetch(broadcast));
    if (plan.workerInit && !loaded.initialized) {
      loaded.hasRunWorkerInit = true;
      await (realm.revive(plan.workerInit, resolver.for(undefined)) as () => unknown)();
    }
    loaded.initialized = true;
    const stage = new LoadedStage(plan, realm, resolver, loaded.warm);
    loaded.stages.set(attachment.id, stage);
    return stage;
  }

  async close(): Promise<void> {
    const loaded = this.#loaded;
    if (loaded?.packages.outlastsRealm && (loaded.hasRunWorkerInit || loaded.realm.hasSetUpPackages))
      this.needsNewProcess = true;
    await loaded?.variables.dispose().finally(() => loaded.packages.close());
    this.#loaded = undefined;
  }

  /** A context's bundle only grows, as its functions import more packages. */
  async #loadBundle(bundle: Attachment | undefined): Promise<Loaded> {
    if (this.#loaded && this.#loaded.bundleId === bundle?.id) return this.#loaded;
    const bundleCode = bundle && new TextDecoder().decode(await this.#fetch(bundle));
    await this.close();
    const packages = new PackageLoader(this.#packageDisk);
    const realm = new Realm({ bundleCode, files: packages });
    this.#loaded = {
      bundleId: bundle?.id,
      realm,
      packages,
      variables: new SharedVariables(realm, this.#broadcastBytes),
      warm: new WarmFunctions(),
      stages: new LRUCache({ max: MAX_LOADED_STAGES }),
      initialized: false,
    };
    return this.#loaded;
  }

  async #fetch({ data }: Attachment): Promise<Uint8Array> {
    if (typeof data !== "string") return data;
    try {
      return await this.#store.read(data);
    } catch (error) {
      throw hasCode(error, "NOT_FOUND") ? new InputMissing([{ kind: "attachment", url: data }]) : error;
    }
  }
}
