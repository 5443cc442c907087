// The files of `saveAsBinaryFiles` have any names. So the save lists them, which tells them from a person's own files.
import { HibanaError } from "../core/errors.ts";
import type { ObjectStore } from "../storage/object-store.ts";
import { readIfPresent } from "../storage/read-if-present.ts";
import { joinUrl } from "../storage/urls.ts";
import { FILE_LIST } from "./folder-names.ts";

const FORMAT_VERSION = 1;

export function encodeFileList(paths: readonly string[]): Buffer {
  return Buffer.from(JSON.stringify({ version: FORMAT_VERSION, paths: paths.toSorted() }));
}

/** A missing or damaged list names nothing, so nothing is replaced on its word. */
export async function readFileList(store: Pick<ObjectStore, "read">, folder: string): Promise<Set<string>> {
  const url = joinUrl(folder, FILE_LIST);
  const { version, paths } = decodeFileList(await readIfPresent(store, url));
  if (typeof version === "number" && version > FORMAT_VERSION) {
    throw new HibanaError("BAD_INPUT", `${url} has format version ${version}, from a later release. Upgrade Hibana.`);
  }
  return new Set(version === FORMAT_VERSION && Array.isArray(paths) ? paths : []);
}

function decodeFileList(bytes: Buffer | undefined): { version?: unknown; paths?: unknown } {
  try {
    return Object(JSON.parse(String(bytes)));
  } catch {
    return {};
  }
}
