import { randomUUID } from "node:crypto";
import type { ClassRegistry } from "../core/class-registry.ts";
import { HibanaError, hasCode } from "../core/errors.ts";
import type { ObjectStore } from "../storage/object-store.ts";
import { joinUrl } from "../storage/urls.ts";
import { writeObject } from "../storage/write-object.ts";

export interface SpillSpaceOptions {
  readonly store: ObjectStore;
  readonly classes: ClassRegistry;
  readonly folder: string;
  /** Takes the spills that would pass `folderLimitBytes`, or that the disk refuses. */
  readonly overflowFolder?: string;
  readonly folderLimitBytes?: number;
}

export interface SpillFile {
  readonly url: string;
  readonly bytes: number;
  readonly isOverflow: boolean;
}

/** The temporary files of one task. Several tasks may share the folders. */
export class SpillSpace {
  readonly classes: ClassRegistry;
  readonly #options: SpillSpaceOptions;
  readonly #files = new Set<SpillFile>();
  #folderLimitBytes: number;
  #folderBytes = 0;
  #spilledBytes = 0;

  constructor(options: SpillSpaceOptions) {
    this.classes = options.classes;
    this.#options = options;
    this.#folderLimitBytes = options.folderLimitBytes ?? Number.POSITIVE_INFINITY;
  }

  /** All that was ever written, including files since deleted. */
  get spilledBytes(): number {
    return this.#spilledBytes;
  }

  /** Takes a file whole, so that it can be written again elsewhere when the disk fills half-way. */
  async write(chunks: readonly Uint8Array[]): Promise<SpillFile> {
    const { folder, overflowFolder } = this.#options;
    const bytes = chunks.reduce((total, chunk) => total + chunk.length, 0);
    if (overflowFolder === undefined) return this.#writeTo(folder, chunks, { bytes, isOverflow: false });
    if (this.#folderBytes + bytes <= this.#folderLimitBytes) {
      try {
        return await this.#writeTo(folder, chunks, { bytes, isOverflow: false });
      } catch (error) {
        if (!hasCode(error, "STORAGE")) throw error;
        this.#folderLimitBytes = this.#folderBytes;
      }
    }
    return this.#writeTo(overflowFolder, chunks, { bytes, isOverflow: true });
  }

  /** Exactly the bytes from `start` to `end`. */
  async *read(file: SpillFile, start: number, end: number, signal: AbortSignal): AsyncGenerator<Buffer> {
    if (start === end) return;
    let position = start;
    try {
      for await (const chunk of this.#options.store.stream(file.url, { start, end, signal })) {
        position += chunk.length;
        yield chunk;
      }
    } catch (error) {
      if (!hasCode(error, "NOT_FOUND")) throw error;
    }
    if (position !== end) {
      throw new HibanaError(
        "STORAGE",
        `The spill file ${file.url} was deleted or cut short. Leave the work folder alone while a job runs.`,
      );
    }
  }

  async delete(files: readonly SpillFile[]): Promise<void> {
    const present = files.filter((file) => this.#files.has(file));
    if (present.length === 0) return;
    await this.#options.store.delete(present.map((file) => file.url));
    for (const file of present) {
      if (this.#files.delete(file) && !file.isOverflow) this.#folderBytes -= file.bytes;
    }
  }

  dispose(): Promise<void> {
    return this.delete([...this.#files]);
  }

  async #writeTo(folder: string, chunks: readonly Uint8Array[], facts: Omit<SpillFile, "url">): Promise<SpillFile> {
    const file = { url: joinUrl(folder, `${randomUUID()}.spill`), ...facts };
    await writeObject(this.#options.store, file.url, chunks);
    this.#files.add(file);
    this.#spilledBytes += file.bytes;
    if (!file.isOverflow) this.#folderBytes += file.bytes;
    return file;
  }
}
