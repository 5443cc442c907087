import { crc32 } from "node:zlib";
import { HibanaError, hasCode } from "../../core/errors.ts";
import { digestOf } from "../../plan/identity.ts";
import { inParallel } from "../../storage/in-parallel.ts";
import type { ObjectInfo, ObjectStore } from "../../storage/object-store.ts";
import { baseName, joinUrl } from "../../storage/urls.ts";
import { isSameVersion } from "../../storage/versions.ts";

const FORMAT = "hibana-checkpoint";
const FORMAT_VERSION = 1;
const MANIFEST_NAME = "manifest.json";

export interface ManifestPart {
  readonly name: string;
  readonly bytes: number;
  readonly checksum: number;
  /** The object's ETag, or its size and modification time, when it was committed. */
  readonly version: string;
}

export type ManifestPartitioning =
  | { readonly kind: "hash" | "custom" }
  /** `bounds` is an encoded array, in base64. */
  | { readonly kind: "range"; readonly ascending: boolean; readonly bounds: string };

/** Written last: a folder without one is not a checkpoint. */
export interface Manifest {
  /** One for each partition, in order. */
  readonly parts: readonly ManifestPart[];
  readonly partitioning?: ManifestPartitioning;
  /** For a named checkpoint, the hash of all that its records follow from. */
  readonly fingerprint?: string;
  /** The hash of each class that the writer knew, by id. Records can call methods that no function captured. */
  readonly classes: Readonly<Record<string, string>>;
}

export async function writeManifest(store: ObjectStore, folder: string, content: Manifest): Promise<void> {
  const document = { format: FORMAT, version: FORMAT_VERSION, sha256: digestOf(content), content };
  await store.write(joinUrl(folder, MANIFEST_NAME), Buffer.from(JSON.stringify(document)), { sync: true });
}

/** The folder is then no checkpoint. */
export async function removeManifest(store: ObjectStore, folder: string): Promise<void> {
  await store.delete([joinUrl(folder, MANIFEST_NAME)]);
}

/** Throws unless the manifest is whole and every part that it names is as it was written. */
export async function readManifest(store: ObjectStore, folder: string): Promise<Manifest> {
  const bytes = await store.read(joinUrl(folder, MANIFEST_NAME)).catch((error) => {
    if (!hasCode(error, "NOT_FOUND")) throw error;
    const problem = `has no ${MANIFEST_NAME}: it is incomplete, or the path is not an RDD's checkpointPath.`;
    throw new HibanaError("NOT_FOUND", `The checkpoint ${folder} ${problem}`);
  });
  const { format, version, sha256, content } = parseOrEmpty(bytes.toString());
  if (format === FORMAT && Number(version) > FORMAT_VERSION) {
    const problem = `has format version ${version}, and this Hibana reads up to ${FORMAT_VERSION}.`;
    throw new HibanaError("BAD_INPUT", `The checkpoint ${folder} ${problem} Upgrade Hibana.`);
  }
  if (format !== FORMAT || version !== FORMAT_VERSION || !content || sha256 !== digestOf(content)) {
    throw corrupt(folder, `${MANIFEST_NAME} is damaged`);
  }
  await checkParts(store, folder, content.parts);
  return content;
}

/** The objects directly in a checkpoint's folder, by name. */
export async function objectsIn(store: ObjectStore, folder: string): Promise<Map<string, ObjectInfo>> {
  const { objects } = await store.listLevel(folder);
  return new Map(objects.map((object) => [baseName(object.url), object]));
}

/** One listing vouches for the parts that nothing has touched. The others, copied or changed, are read through. */
async function checkParts(store: ObjectStore, folder: string, parts: readonly ManifestPart[]): Promise<void> {
  const objects = await objectsIn(store, folder);
  await inParallel(parts, async ({ name, bytes, checksum, version }) => {
    const object = objects.get(name);
    if (object?.bytes !== bytes) throw corrupt(folder, `${name} is missing or cut`);
    if (isSameVersion(object.version, version) || bytes === 0) return;
    let found = 0;
    for await (const chunk of store.stream(object.url)) found = crc32(chunk, found);
    if (found !== checksum) throw corrupt(folder, `${name} fails its checksum`);
  });
}

function corrupt(folder: string, problem: string): HibanaError {
  const remedy = "Run the program that wrote it again.";
  return new HibanaError("CORRUPT", `The checkpoint ${folder} is corrupt: ${problem}. ${remedy}`);
}

function parseOrEmpty(text: string): { format?: string; version?: number; sha256?: string; content?: Manifest } {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    return {};
  }
}
