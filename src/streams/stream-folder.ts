import { createHash } from "node:crypto";
import { HibanaError } from "../core/errors.ts";
import { foldersAbove } from "../storage/disk-sync.ts";
import type { ObjectStore } from "../storage/object-store.ts";
import { baseName, isS3Url, joinUrl } from "../storage/urls.ts";

const FORMAT = "hibana-stream";
const FORMAT_VERSION = 1;
const NUMBER_DIGITS = 12;

/** The subfolders that hold the stream's own documents. Each name starts with the number of a log entry. */
export type DocumentFolder = "log" | "files";

export interface DocumentName {
  readonly name: string;
  readonly number: number;
}

/** A stream's `dir`, and the checksummed JSON documents in it. docs/stored-formats.md describes the layout. */
export class StreamFolder {
  readonly store: ObjectStore;
  readonly dir: string;
  /** These are sure to be found after a power cut. */
  readonly #lastingFolders = new Set<DocumentFolder>();

  constructor(store: ObjectStore, dir: string) {
    this.store = store;
    this.dir = dir;
  }

  get stateFolder(): string {
    return joinUrl(this.dir, "state");
  }

  get savesFolder(): string {
    return joinUrl(this.dir, "saves");
  }

  /** Lowest number first. */
  async list(folder: DocumentFolder): Promise<DocumentName[]> {
    const { objects } = await this.store.listLevel(joinUrl(this.dir, folder));
    return objects.flatMap(({ url }) => parseName(baseName(url)) ?? []);
  }

  async read<Content>(folder: DocumentFolder, name: string): Promise<Content> {
    const bytes = await this.store.read(joinUrl(this.dir, folder, name));
    const document = parseOrEmpty(bytes.toString());
    const { format, version, sha256, content } = document;
    if (format === FORMAT && Number(version) > FORMAT_VERSION) {
      const problem = `has format version ${version}, and this Hibana reads up to ${FORMAT_VERSION}.`;
      throw new HibanaError("BAD_INPUT", `The stream in ${this.dir} ${problem} Upgrade Hibana.`);
    }
    const isWhole = format === FORMAT && version === FORMAT_VERSION && sha256 === checksumOf(name, content);
    if (!isWhole) throw this.damaged(`${folder}/${name} fails its checksum`);
    return content as Content;
  }

  /** Writes and syncs a document. It resolves to false, and changes nothing, if the name is taken. */
  async create(folder: DocumentFolder, name: string, content: object): Promise<boolean> {
    const document = { format: FORMAT, version: FORMAT_VERSION, sha256: checksumOf(name, content), content };
    const bytes = Buffer.from(JSON.stringify(document));
    const isCreated = await this.store.writeIfAbsent(joinUrl(this.dir, folder, name), bytes, { sync: true });
    if (!this.#lastingFolders.has(folder)) await this.store.sync(await foldersAbove(joinUrl(this.dir, folder)));
    this.#lastingFolders.add(folder);
    return isCreated;
  }

  delete(folder: DocumentFolder, documents: readonly DocumentName[]): Promise<void> {
    return this.store.delete(documents.map(({ name }) => joinUrl(this.dir, folder, name)));
  }

  /** Removes the temporary files that a killed driver left on disk. A live driver writes its own again. */
  async removeUnfinished(folder: DocumentFolder): Promise<void> {
    if (isS3Url(this.dir)) return;
    for (const staged of await this.store.listStaged(joinUrl(this.dir, folder))) await this.store.discard(staged);
  }

  damaged(problem: string): HibanaError {
    return new HibanaError(
      "CORRUPT",
      `The stream in ${this.dir} is damaged: ${problem}. Restore the whole folder from a copy. Or start a new stream ` +
        "in an empty dir, which processes every input file again, so give it new outputs too.",
    );
  }
}

/** Names sort by their numbers. */
export function documentName(number: number, suffix = ""): string {
  return `${String(number).padStart(NUMBER_DIGITS, "0")}${suffix}.json`;
}

function parseName(name: string): DocumentName | undefined {
  const digits = /^(\d+)(-[0-9a-f]+)?\.json$/.exec(name)?.[1];
  return digits?.length === NUMBER_DIGITS ? { name, number: Number(digits) } : undefined;
}

/** The name is covered too, so one document cannot pass for another. */
function checksumOf(name: string, content: unknown): string {
  return createHash("sha256")
    .update(`${name}\n${JSON.stringify(content)}`)
    .digest("hex");
}

function parseOrEmpty(text: string): { format?: string; version?: number; sha256?: string; content?: unknown } {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    return {};
  }
}
