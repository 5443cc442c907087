import { HibanaError, hasCode } from "../../core/errors.ts";
import { digestOf } from "../../plan/identity.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import { baseName, joinUrl } from "../../storage/urls.ts";

const FORMAT = "hibana-checkpoint";
const FORMAT_VERSION = 1;
const MANIFEST_NAME = "manifest.json";

export interface ManifestPart {
  readonly name: string;
  readonly bytes: number;
  readonly checksum: number;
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
  /** A function behind it returned promises, so it may hold data from the outside world. */
  readonly madeCalls: boolean;
}

export async function writeManifest(store: ObjectStore, folder: string, content: Manifest): Promise<void> {
  const document = { format: FORMAT, version: FORMAT_VERSION, sha256: digestOf(content), content };
  await store.write(joinUrl(folder, MANIFEST_NAME), Buffer.from(JSON.stringify(document)));
}

/** Throws unless the manifest is whole and every part that it names is there at its full size. */
export async function readManifest(store: ObjectStore, folder: string): Promise<Manifest> {
  const refuse = (code: "NOT_FOUND" | "CORRUPT" | "BAD_INPUT", problem: string): HibanaError =>
    new HibanaError(code, `The checkpoint ${folder} ${problem}`);
  const bytes = await store.read(joinUrl(folder, MANIFEST_NAME)).catch((error) => {
    if (!hasCode(error, "NOT_FOUND")) throw error;
    throw refuse("NOT_FOUND", `has no ${MANIFEST_NAME}: it is incomplete, or the path is not an RDD's checkpointPath.`);
  });
  const { format, version, sha256, content } = parseOrEmpty(bytes.toString());
  if (format === FORMAT && Number(version) > FORMAT_VERSION) {
    throw refuse(
      "BAD_INPUT",
      `has format version ${version}, and this Hibana reads up to ${FORMAT_VERSION}. Upgrade Hibana.`,
    );
  }
  if (format !== FORMAT || !content || sha256 !== digestOf(content)) {
    throw refuse("CORRUPT", `has a corrupt ${MANIFEST_NAME}. Delete the folder and write it again.`);
  }
  const sizes = new Map((await store.listLevel(folder)).objects.map(({ url, bytes }) => [baseName(url), bytes]));
  const damaged = content.parts.find(({ name, bytes }) => sizes.get(name) !== bytes);
  if (damaged)
    throw refuse("CORRUPT", `is corrupt: ${damaged.name} is missing or cut. Delete the folder and write it again.`);
  return content;
}

function parseOrEmpty(text: string): { format?: string; version?: number; sha256?: string; content?: Manifest } {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    return {};
  }
}
