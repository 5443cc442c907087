import type { StagedObject } from "../core/staged-object.ts";
import { DiskStore } from "./disk-store.ts";
import {
  type DeleteOptions,
  type FolderListing,
  noRequests,
  type ObjectInfo,
  type ObjectStore,
  type ObjectWriter,
  type ReadOptions,
  type RequestCounts,
  type S3Terms,
  type WriteOptions,
} from "./object-store.ts";
import type { S3Store } from "./s3-store.ts";
import { isS3Url } from "./urls.ts";

/** Sends each call to the disk or to S3, by its URL. The AWS SDK is loaded at the first `s3://` URL. */
export class AnyStore implements ObjectStore {
  readonly requests: RequestCounts = noRequests();
  /** Each request reads these anew. */
  readonly terms: S3Terms = {};
  readonly #disk = new DiskStore();
  readonly #leastPartBytes: number;
  #s3: Promise<S3Store> | undefined;

  /** Each part of an upload is a billed request, so a process with memory to spare should ask for large ones. */
  constructor(leastPartBytes = 0) {
    this.#leastPartBytes = leastPartBytes;
  }

  async stat(url: string): Promise<ObjectInfo | undefined> {
    return (await this.#storeOf(url)).stat(url);
  }

  async list(folder: string): Promise<ObjectInfo[]> {
    return (await this.#storeOf(folder)).list(folder);
  }

  async listLevel(folder: string, namePrefix?: string): Promise<FolderListing> {
    return (await this.#storeOf(folder)).listLevel(folder, namePrefix);
  }

  async read(url: string, options?: ReadOptions): Promise<Buffer> {
    return (await this.#storeOf(url)).read(url, options);
  }

  async *stream(url: string, options?: ReadOptions): AsyncGenerator<Buffer> {
    yield* (await this.#storeOf(url)).stream(url, options);
  }

  async write(url: string, bytes: Uint8Array, options?: WriteOptions): Promise<void> {
    return (await this.#storeOf(url)).write(url, bytes, options);
  }

  async writePieces(url: string, pieces: readonly Uint8Array[], signal?: AbortSignal): Promise<void> {
    return (await this.#storeOf(url)).writePieces(url, pieces, signal);
  }

  async writeIfAbsent(url: string, bytes: Uint8Array, options?: WriteOptions): Promise<boolean> {
    return (await this.#storeOf(url)).writeIfAbsent(url, bytes, options);
  }

  openWriter(url: string): ObjectWriter {
    if (!isS3Url(url)) return this.#disk.openWriter(url);
    let opened: Promise<ObjectWriter> | undefined;
    const writer = (): Promise<ObjectWriter> => {
      opened ??= this.#s3Store().then((store) => store.openWriter(url, this.#leastPartBytes));
      return opened;
    };
    return {
      write: async (chunk) => (await writer()).write(chunk),
      finish: async () => (await writer()).finish(),
      stage: async () => (await writer()).stage(),
      abort: async () => (await opened)?.abort(),
    };
  }

  async publish(staged: StagedObject): Promise<void> {
    return (await this.#storeOf(staged.url)).publish(staged);
  }

  async discard(staged: StagedObject): Promise<void> {
    return (await this.#storeOf(staged.url)).discard(staged);
  }

  async listStaged(folder: string, namePrefix?: string): Promise<StagedObject[]> {
    return (await this.#storeOf(folder)).listStaged(folder, namePrefix);
  }

  async delete(urls: readonly string[], options?: DeleteOptions): Promise<void> {
    await this.#disk.delete(
      urls.filter((url) => !isS3Url(url)),
      options,
    );
    const onS3 = urls.filter(isS3Url);
    if (onS3.length > 0) await (await this.#storeOf(onS3[0])).delete(onS3, options);
  }

  async deleteFolder(folder: string): Promise<void> {
    return (await this.#storeOf(folder)).deleteFolder(folder);
  }

  sync(targets: readonly (string | StagedObject)[]): Promise<void> {
    return this.#disk.sync(targets.filter((target) => !isS3Url(typeof target === "string" ? target : target.url)));
  }

  /** For folders of scratch data only: see `S3Store.deleteOldVersions`. A disk keeps no versions. */
  async deleteOldVersions(folders: readonly string[]): Promise<void> {
    const onS3 = folders.filter(isS3Url);
    if (onS3.length > 0) await (await this.#s3Store()).deleteOldVersions(onS3);
  }

  /** Closes S3's sockets. A later call opens new ones. */
  close(): void {
    this.#s3?.then(
      (store) => store.close(),
      () => {},
    );
    this.#s3 = undefined;
  }

  async #storeOf(url: string): Promise<ObjectStore> {
    return isS3Url(url) ? this.#s3Store() : this.#disk;
  }

  #s3Store(): Promise<S3Store> {
    this.#s3 ??= import("./s3-store.ts").then(({ S3Store }) => new S3Store(this.requests, this.terms));
    return this.#s3;
  }
}
