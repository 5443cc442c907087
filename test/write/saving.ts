import { inBatches } from "../../src/core/batches.ts";
import { NO_CLASSES } from "../../src/core/class-registry.ts";
import { committerFor } from "../../src/driver/commit/transaction.ts";
import { adoptTypes, folderFit, schemaOf, writeToFit } from "../../src/driver/output/fit-folder.ts";
import { knownSchemas } from "../../src/driver/output/known-schemas.ts";
import { checkSaveOptions } from "../../src/driver/output/save-options.ts";
import { checkedFiles, saveSpec } from "../../src/driver/output/save-spec.ts";
import { settleDrafts } from "../../src/driver/output/settle-drafts.ts";
import { rewriteDrafts } from "../../src/formats/write/rewrite-drafts.ts";
import { writePart } from "../../src/formats/write/write-part.ts";
import { AnyStore } from "../../src/storage/any-store.ts";
import { scratchFolder } from "../storage/scratch.ts";

export const store = new AnyStore();
let attempts = 0;

/** Begins a save, and gives the driver's remaining steps. */
export async function begin(format, dir, options = {}, more = {}) {
  const settings = checkSaveOptions(format, options);
  const committer = committerFor({ store, dir, mode: settings, ...more });
  const target = await committer.begin();
  const scanned = await knownSchemas(settings, store, more.scans ?? []);
  const known = { ...scanned, inputs: more.inputs ?? scanned.inputs };
  const copyFolder = await scratchFolder();
  return {
    known,
    settings,
    committer,
    spec: (folder?) =>
      saveSpec(settings, { ...target, fit: folderFit(folder, settings) }, adoptTypes(known, folder), copyFolder),
    publish: async (parts) => committer.commit(checkedFiles(settings, parts)),
    abort: () => committer.abort(),
  };
}

/** One attempt. What would cross between driver and worker is cloned. */
export async function attempt(spec, partition, records, { piece = 0, signal = new AbortController().signal } = {}) {
  const input = Array.isArray(records) ? inBatches(records) : records;
  const part = { partition, piece, attemptId: `attempt-${attempts++}` };
  return structuredClone(await writePart(structuredClone(spec), part, input, { store, classes: NO_CLASSES, signal }));
}

async function rewrite(groups, spec) {
  const context = { store, classes: NO_CLASSES, signal: new AbortController().signal };
  return rewriteDrafts(structuredClone(spec), `attempt-${attempts++}`, inBatches(structuredClone(groups)), context);
}

/** Drives a save as the driver does. `more.onRewrite` is told of the drafts that are written again. */
export async function save(format, dir, partitions, options = {}, more = {}) {
  const saving = await begin(format, dir, options, more);
  const { committer, settings } = saving;
  try {
    const { files, spec } = await writeToFit(committer, settings, async (folder) => {
      const drafting = saving.spec(folder);
      const drafted = [];
      for (const [index, records] of partitions.entries()) drafted.push(await attempt(drafting, index, records));
      const { spec, parts } = await settleDrafts({ spec: drafting, parts: drafted }, store, (groups, settled) => {
        more.onRewrite?.(groups);
        return rewrite(groups, settled);
      });
      return { spec, files: checkedFiles(settings, parts) };
    });
    await committer.commit(files, schemaOf(spec));
  } catch (error) {
    await saving.abort();
    throw error;
  }
}

/** Saves to a new local folder, and gives it. */
export async function saved(format, partitions, options = {}, more = {}) {
  const dir = `${await scratchFolder()}/out`;
  await save(format, dir, partitions, options, more);
  return dir;
}

/** Every visible file's text, by its path in the folder. */
export async function contents(dir) {
  const files: Record<string, string> = {};
  for (const { url } of await store.list(dir)) files[url.slice(dir.length + 1)] = (await store.read(url)).toString();
  return files;
}

export async function put(dir, files: Record<string, string>) {
  for (const [path, text] of Object.entries(files)) await store.write(`${dir}/${path}`, Buffer.from(text));
}

/** A store that fails every change after the first few, as if its process had died. */
export function dyingStore() {
  const life = { changesLeft: Number.POSITIVE_INFINITY };
  const changes = ["write", "writeIfAbsent", "publish", "discard", "delete", "deleteFolder"];
  const dying = new Proxy(store, {
    get:
      (target, method: string) =>
      async (...args) => {
        if (changes.includes(method) && life.changesLeft-- <= 0) throw new Error("died");
        return target[method](...args);
      },
  });
  return { dying, life };
}
