import { Turns } from "../../core/turns.ts";
import type { FileScan, FileSplit } from "../../plan/file-scan.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import type { SourceFiles } from "../file-format.ts";
import { formatOf } from "../formats.ts";
import { FolderCache } from "./folder-cache.ts";
import { type FolderTest, folderTestOf, hasFolderColumns } from "./folder-values.ts";
import { type InputFile, type ListedInputs, listInputs, wholeSplit } from "./list-inputs.ts";

/**
 * The files of one source. Each action lists only the folders that its filters may need, and sees a folder as the
 * first action to list it did. So the source is the same data in every action.
 */
export class SourceListing implements SourceFiles {
  readonly store: ObjectStore;
  readonly #paths: readonly string[];
  readonly #folderColumns: boolean;
  readonly #known: ReadonlyMap<string, InputFile> | undefined;
  readonly #turns = new Turns<SourceListing>();
  /** What has been seen so far, until every file is known. */
  #folders: FolderCache | undefined;
  #everyFile: readonly InputFile[] | undefined;
  #wholeFiles: readonly FileSplit[] | undefined;

  /** A checkpoint's folder has no scan. A path that is among the `known` files is not listed. */
  constructor(store: ObjectStore, paths: readonly string[], scan?: FileScan, known?: ReadonlyMap<string, InputFile>) {
    this.store = store;
    this.#paths = paths;
    this.#known = known;
    this.#folderColumns = scan !== undefined && hasFolderColumns(scan);
  }

  async everyFile(): Promise<readonly InputFile[]> {
    return (await this.#list()).files;
  }

  async all(): Promise<readonly FileSplit[]> {
    const files = await this.everyFile();
    this.#wholeFiles ??= files.map(wholeSplit);
    return this.#wholeFiles;
  }

  /** The files that the scan's conditions do not rule out. */
  async filesFor(scan: FileScan): Promise<ListedInputs> {
    const isRuledOut = folderTestOf(scan);
    const listed = await this.#list(formatOf(scan).needsEveryFile?.(scan.options) ? undefined : isRuledOut);
    const files = listed.files.filter(({ partitionColumns }) => !isRuledOut?.(partitionColumns));
    return { files, hasRuledOut: listed.hasRuledOut || files.length < listed.files.length };
  }

  #list(isRuledOut?: FolderTest): Promise<ListedInputs> {
    return this.#turns.take(this, async () => {
      if (this.#everyFile) return { files: this.#everyFile, hasRuledOut: false };
      // A listing that fails is forgotten, so that the next action sees whether its cause has been mended.
      const folders = isRuledOut || this.#folders ? new FolderCache(this.store, this.#folders) : undefined;
      const listed = await listInputs(folders ?? this.store, this.#paths, {
        folderColumns: this.#folderColumns,
        known: this.#known,
        isRuledOut,
      });
      if (listed.hasRuledOut) this.#folders = folders;
      else [this.#everyFile, this.#folders] = [listed.files, undefined];
      return listed;
    });
  }
}
