import { randomUUID } from "node:crypto";
import { HibanaError } from "../../core/errors.ts";
import type { FolderSchema, RelayedFile, SaveTarget, StagedFile, WrittenFile } from "../../plan/save.ts";
import { inParallel } from "../../storage/in-parallel.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import { joinUrl, resolveUrl } from "../../storage/urls.ts";
import { copyingWriter } from "../relay.ts";
import type { Committer } from "./committer.ts";
import { FolderChange } from "./folder-change.ts";
import { tidy } from "./held-folder.ts";
import type { SaveMode } from "./output-folder.ts";
import { PartSyncs } from "./part-syncs.ts";

export interface SaveRequest {
  readonly store: ObjectStore;
  readonly dir: string;
  readonly mode: SaveMode;
  /** Workers that cannot reach `dir` write to this scratch folder instead. */
  readonly relayFolder?: string;
}

/** Decides when one save's change takes effect: at once, or together with others. */
export interface CommitScope {
  open(store: ObjectStore, url: string, mode: SaveMode): Promise<FolderChange>;
  /** The save's files have been added to the change. */
  commit(change: FolderChange): Promise<void>;
  /** The save has ended, well or not. */
  leave(change: FolderChange): Promise<void>;
}

const ALONE: CommitScope = {
  open: (store, url, mode) => FolderChange.open(store, url, mode),
  async commit(change: FolderChange): Promise<void> {
    await change.record();
    await change.publish();
  },
  leave: (change) => change.close(),
};

/** Commits one save to a folder. It brings the save's files to the folder, and hands them to a `FolderChange`. */
export class FolderCommitter implements Committer {
  readonly #store: ObjectStore;
  readonly #url: string;
  readonly #relayUrl: string | undefined;
  readonly #mode: SaveMode;
  readonly #scope: CommitScope;
  readonly #syncs: PartSyncs;
  readonly #cancellation = new AbortController();
  #change!: FolderChange;
  #committing: Promise<void> | undefined;
  #closing: Promise<void> | undefined;

  constructor({ store, dir, mode, relayFolder }: SaveRequest, scope: CommitScope = ALONE) {
    this.#store = store;
    this.#url = resolveUrl(dir);
    this.#mode = mode;
    this.#scope = scope;
    this.#syncs = new PartSyncs(store, this.#cancellation.signal);
    this.#relayUrl = relayFolder === undefined ? undefined : joinUrl(relayFolder, randomUUID());
  }

  async begin(): Promise<SaveTarget> {
    this.#change = await this.#scope.open(this.#store, this.#url, this.#mode);
    const { partSuffix, firstPart } = this.#change;
    return { folder: this.#relayUrl ?? this.#url, isRelayed: this.#relayUrl !== undefined, partSuffix, firstPart };
  }

  schemaBeside(files: readonly WrittenFile[] = []): Promise<FolderSchema | undefined> {
    return this.#change.schemaBeside(files.map(({ path }) => path)).catch((error) => this.#change.explain(error));
  }

  prepare(files: readonly WrittenFile[]): void {
    void this.#syncs.sync(files);
  }

  commit(files: readonly WrittenFile[], schema?: FolderSchema): Promise<void> {
    this.#committing ??= this.#commit(files, schema).finally(() => this.#close());
    return this.#committing;
  }

  async abort(): Promise<void> {
    this.#cancellation.abort(new HibanaError("CANCELLED", `The save to ${this.#url} was cancelled.`));
    await this.#committing?.catch(() => {});
    await this.#close();
  }

  async #commit(written: readonly WrittenFile[], schema: FolderSchema | undefined): Promise<void> {
    const { signal } = this.#cancellation;
    try {
      signal.throwIfAborted();
      const files: StagedFile[] = [];
      await inParallel(written, async (file) => {
        const staged = "staged" in file ? file : await this.#fetchRelayed(file);
        this.#change.noteStaged(staged);
        files.push(staged);
      });
      await this.#syncs.sync(files);
      await this.#change.add(files, schema, signal);
      await this.#scope.commit(this.#change);
    } catch (error) {
      if (signal.aborted) throw error;
      await this.#change.explain(error);
    }
  }

  /** Copies a part from the relay folder to its place in the output folder, still out of sight. */
  async #fetchRelayed({ path, relayUrl }: RelayedFile): Promise<StagedFile> {
    const { signal } = this.#cancellation;
    const writer = await copyingWriter(this.#store, relayUrl, joinUrl(this.#url, path), { signal });
    return { path, staged: await writer.stage() };
  }

  #close(): Promise<void> {
    this.#closing ??= (async () => {
      await this.#syncs.stop();
      const relayUrl = this.#relayUrl;
      if (relayUrl !== undefined) await tidy(this.#url, () => this.#store.deleteFolder(relayUrl));
      if (this.#change !== undefined) await this.#scope.leave(this.#change);
    })();
    return this.#closing;
  }
}
