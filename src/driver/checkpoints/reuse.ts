import { hasCode } from "../../core/errors.ts";
import type { InputFile } from "../../formats/read/list-inputs.ts";
import { combineEffects, dependsOnInputsAlone, type Effects } from "../../plan/effects.ts";
import { digestOf, externalInputsOf, type Identity } from "../../plan/identity.ts";
import { isShipped } from "../../plan/operation.ts";
import type { CheckpointRequest } from "../../plan/persistence.ts";
import { isS3Url, joinUrl } from "../../storage/urls.ts";
import { changeTimeIn, storedVersion } from "../../storage/versions.ts";
import type { FolderParts } from "./checkpoint-folder.ts";
import { type Manifest, readManifest } from "./manifest.ts";

const FINGERPRINT_CHARS = 24;
/** A file name has at most 255 bytes. The fingerprint tells longer names apart. */
const MAX_NAME_CHARS = 200;

/** Where any run of the same program on the same inputs keeps a named checkpoint, and what is there now. */
export interface SharedFolder {
  readonly path: string;
  readonly fingerprint: string;
  /** An earlier run's checkpoint, which this run may read. */
  readonly reusable?: Manifest;
  /** What this run writes is not for later runs, or what is there is not for this run to replace. */
  readonly offLimits?: boolean;
}

/** Decides whether an earlier run's checkpoint holds what this run would compute. */
export class Reuse {
  readonly #driver: FolderParts;
  readonly #environment: readonly unknown[];

  /** `environment` is all that functions can see besides what they captured. */
  constructor(driver: FolderParts, environment: readonly unknown[]) {
    this.#driver = driver;
    this.#environment = environment;
  }

  async lookUp(identity: Identity, checkpoint: CheckpointRequest): Promise<SharedFolder> {
    const fingerprint = await this.#fingerprintOf(identity, checkpoint);
    const path = joinUrl(checkpoint.dir, folderName(checkpoint.name as string), fingerprint);
    const folder = { path, fingerprint };
    const vouchedFor = checkpoint.version !== undefined;
    const effects = this.#effectsBehind(identity);
    if (!vouchedFor && !dependsOnInputsAlone(effects)) return withoutReuse(folder, checkpoint, effects.cause);
    try {
      const manifest = await readManifest(this.#driver.backend.store, path);
      if (manifest.fingerprint !== fingerprint) return folder;
      return this.#hasSameClasses(manifest) ? { ...folder, reusable: manifest } : folder;
    } catch (error) {
      if (!hasCode(error, "NOT_FOUND", "CORRUPT", "BAD_INPUT")) throw error;
      return { ...folder, offLimits: error.code === "BAD_INPUT" };
    }
  }

  /** Of the code, captured values, environment, input files and version: a change in any is another folder. */
  async #fingerprintOf(identity: Identity, { name, version }: CheckpointRequest): Promise<string> {
    const listings = await Promise.all(externalInputsOf(identity).map((input) => this.#driver.inputFiles.list(input)));
    const inputs = listings.map((files) => files.map(stateOf));
    return digestOf([identity.hash, this.#environment, inputs, name, version]).slice(0, FINGERPRINT_CHARS);
  }

  /** Any function may call a record's method, or use what `workerInit` left for it. */
  #effectsBehind(identity: Identity): Effects {
    const classes = this.#driver.shipping.shippedClasses().map(({ value }) => value);
    const aroundFunctions = [...classes, ...this.#environment.filter(isShipped)];
    return aroundFunctions.map(({ effects }) => effects).reduce(combineEffects, identity.effects);
  }

  #hasSameClasses({ classes }: Manifest): boolean {
    return this.#driver.shipping.shippedClasses().every(({ id, value }) => (classes[id] ?? value.hash) === value.hash);
  }
}

/** A local file may be replaced by another of the same size and modification time. */
function stateOf({ path, url, bytes, version }: InputFile): unknown[] {
  return isS3Url(url) ? [path, bytes, version] : [path, bytes, storedVersion(version), changeTimeIn(version)];
}

/** The user gave a name in order to reuse the checkpoint, so is told why that cannot be. */
function withoutReuse(folder: SharedFolder, { name }: CheckpointRequest, cause?: string): SharedFolder {
  process.emitWarning(
    `The checkpoint "${name}" is computed again by every run, because its lineage uses ${cause} ` +
      `and so may give other records. To reuse it, give it a version: checkpoint("${name}", { version: 1 }).`,
  );
  return { ...folder, offLimits: true };
}

/** Whatever the name holds, it stays one folder inside the checkpoint directory. */
function folderName(name: string): string {
  const escaped = (mark: string): string => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`;
  return encodeURIComponent(name)
    .replace(/^[._]|[*!'()]/g, escaped)
    .slice(0, MAX_NAME_CHARS);
}
