import { HibanaError } from "../../core/errors.ts";
import { remembered } from "../../core/remembered.ts";
import type { Driver } from "../../driver/driver.ts";
import { copyObject } from "../../driver/relay.ts";
import { type Dataset, newDataset } from "../../plan/logical-node.ts";
import type { TableFile } from "../../plan/table.ts";
import { inParallel } from "../../storage/in-parallel.ts";
import { baseName, isS3Url, joinUrl, parentUrl } from "../../storage/urls.ts";
import type { StateLocation } from "../state-store.ts";

const foldersByDriver = new WeakMap<Driver, Map<string, StateFolder>>();

/**
 * The folder of a stream's state files, as one context uses it. It outlives a call of `sc.stream`, so that the next
 * call finds the workers warm. Where workers cannot reach the folder, they use a mirror of it among the scratch data.
 */
export class StateFolder {
  /** Where tasks read and write the files. */
  readonly forWorkers: string;
  /** What to do about a damaged file. */
  readonly remedy: string;
  readonly #driver: Driver;
  readonly #folder: string;
  readonly #datasets = new Map<string, { readonly dataset: Dataset; readonly partitions: number }>();

  static at(location: StateLocation): StateFolder {
    const folders = remembered(foldersByDriver, location.driver, () => new Map<string, StateFolder>());
    const folder = folders.get(location.folder) ?? new StateFolder(location, folders.size);
    folders.set(location.folder, folder);
    return folder;
  }

  private constructor({ driver, dir, folder }: StateLocation, serial: number) {
    const { platform, keys } = driver.backend;
    this.forWorkers = platform.reachesLocalFiles || isS3Url(folder) ? folder : keys.shared(`state-${serial}`);
    this.remedy = `Restore ${dir} from a copy, or give the stream a new dir, which starts it over.`;
    this.#driver = driver;
    this.#folder = folder;
  }

  /** What workers keep a state's partitions under. They free those of an earlier partition count. */
  datasetFor(name: string, partitions: number): Dataset {
    const { scratch, dispatcher } = this.#driver;
    const earlier = this.#datasets.get(name);
    if (earlier?.partitions === partitions) return earlier.dataset;
    if (earlier) void scratch.unpersist(earlier.dataset).catch(() => {});
    const dataset = newDataset();
    scratch.persist(dataset);
    dispatcher.workersHoldState = true;
    this.#datasets.set(name, { dataset, partitions });
    return dataset;
  }

  /** Refuses a folder that has lost a file, also if no task would need that file yet. */
  async check(files: readonly TableFile[], remedy: string = this.remedy): Promise<void> {
    const [lost] = await this.#missingFrom(this.#folder, files);
    if (!lost) return;
    const url = joinUrl(this.#folder, lost.name);
    throw new HibanaError("CORRUPT", `The state file ${url} is missing or damaged. ${remedy}`);
  }

  /** Puts committed files where tasks can read them. */
  bringToWorkers(files: readonly TableFile[]): Promise<void> {
    return this.#copyMissing(files, this.#folder, this.forWorkers);
  }

  /** Puts the files that tasks have written in the folder. */
  bringFromWorkers(files: readonly TableFile[]): Promise<void> {
    return this.#copyMissing(files, this.forWorkers, this.#folder);
  }

  /** Syncs the files that are not among those committed, so that a commit may name them. */
  async syncNew(files: readonly TableFile[], committed: readonly TableFile[]): Promise<void> {
    const synced = new Set(committed.map(({ name }) => name));
    const urls = files.filter(({ name }) => !synced.has(name)).map(({ name }) => joinUrl(this.#folder, name));
    if (urls.length > 0) await this.#driver.backend.store.sync([...urls, this.#folder, parentUrl(this.#folder)]);
  }

  /** Deletes the files that attempts up to this one wrote, but for those given. */
  async removeAllBut(needed: readonly TableFile[], attempt: number): Promise<void> {
    const { store } = this.#driver.backend;
    const names = new Set(needed.map(({ name }) => name));
    for (const folder of new Set([this.#folder, this.forWorkers])) {
      const urls = (await store.listLevel(folder)).objects.map(({ url }) => url);
      const unneeded = urls.filter((url) => attemptOf(url) <= attempt && !names.has(baseName(url)));
      await store.delete(unneeded);
    }
  }

  /** Discards the writes that killed tasks of attempts before this one left unfinished. */
  async discardUnfinished(attempt: number): Promise<void> {
    const { store } = this.#driver.backend;
    const unfinished = (await store.listStaged(this.#folder)).filter(({ url }) => attemptOf(url) < attempt);
    await inParallel(unfinished, (staged) => store.discard(staged));
  }

  /** What the mirror holds is looked up each time, since the bucket expires scratch data while a stream runs on. */
  async #copyMissing(files: readonly TableFile[], from: string, to: string): Promise<void> {
    if (from === to) return;
    await inParallel(await this.#missingFrom(to, files), ({ name }) =>
      copyObject(this.#driver.backend.store, joinUrl(from, name), joinUrl(to, name)),
    );
  }

  async #missingFrom(folder: string, files: readonly TableFile[]): Promise<TableFile[]> {
    if (files.length === 0) return [];
    const { objects } = await this.#driver.backend.store.listLevel(folder);
    const sizes = new Map(objects.map(({ url, bytes }) => [baseName(url), bytes]));
    return files.filter(({ name, bytes }) => sizes.get(name) !== bytes);
  }
}

export function filePrefixFor(attempt: number): string {
  return `state-${attempt}`;
}

/** A file that is not a state's has no attempt, and so is never deleted. */
function attemptOf(url: string): number {
  return Number(/^state-(\d+)-/.exec(baseName(url))?.[1]);
}
