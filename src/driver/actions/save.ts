import { randomUUID } from "node:crypto";
import { listInputs } from "../../formats/read/list-inputs.ts";
import { externalInputsOf } from "../../plan/identity.ts";
import { lineageOf } from "../../plan/lineage.ts";
import type { LogicalNode } from "../../plan/logical-node.ts";
import type {
  AnySaveOptions,
  FolderSchema,
  SaveFormat,
  SaveTarget,
  WrittenFile,
  WrittenPart,
} from "../../plan/save.ts";
import type { Stage } from "../../plan/stage.ts";
import { isS3Url, resolveUrl } from "../../storage/urls.ts";
import type { Backend } from "../backend.ts";
import type { Committer } from "../commit/committer.ts";
import { refuseCollisions, stageFileList } from "../commit/file-list.ts";
import type { SaveMode } from "../commit/output-folder.ts";
import { type ListedInput, refuseRespeltFolders, refuseUnreadRows } from "../commit/own-input.ts";
import { replacesEverything } from "../commit/save-modes.ts";
import { committerFor } from "../commit/transaction.ts";
import type { InputFiles } from "../input-files.ts";
import type { Job } from "../job.ts";
import { adoptTypes, folderFit, schemaOf, writeToFit } from "../output/fit-folder.ts";
import { gather, gatheringFor } from "../output/gathering.ts";
import { knownSchemas } from "../output/known-schemas.ts";
import { checkSaveOptions } from "../output/save-options.ts";
import { checkedFiles, saveSpec } from "../output/save-spec.ts";
import { writeParts } from "../output/write-parts.ts";

export interface SaveCall {
  readonly format: SaveFormat;
  readonly dir: string;
  readonly options: AnySaveOptions;
}

export interface SaveParts {
  readonly backend: Backend;
  readonly inputFiles: InputFiles;
}

/** Saves the records as parts of one format. */
export async function save(
  job: Job,
  node: LogicalNode,
  { format, dir, options }: SaveCall,
  { backend, inputFiles }: SaveParts,
): Promise<void> {
  const { store, keys } = backend;
  // A column keeps its type through a checkpoint too, so these go beyond the lineage.
  const scans = externalInputsOf(node.identity).flatMap((input) =>
    input.scan ? [{ scan: input.scan, listFiles: () => inputFiles.wholeFiles(input) }] : [],
  );
  // These come before any await, since the caller may go on to change the options or its directory.
  const url = resolveUrl(dir);
  const settings = checkSaveOptions(format, options);
  await commitTo(job, node, { url, mode: settings }, { backend, inputFiles }, async (target, committer) => {
    const known = await knownSchemas(settings, store, scans, job.signal);
    const gathering = await gatheringFor(job, node, settings, backend);
    const { files, spec } = await writeToFit(committer, settings, async (folder) => {
      const fitted = { ...target, gathering, fit: folderFit(folder, settings) };
      const spec = saveSpec(settings, fitted, adoptTypes(known, folder), keys.shared("drafts", randomUUID()));
      const written = await writeParts(job, node, spec, store);
      const whole = checkedFiles(settings, written.parts);
      const gathered = await gather(job, written, { folder: url, settings, backend });
      return { spec: written.spec, files: [...whole, ...gathered] };
    });
    return { files, schema: schemaOf(spec) };
  });
}

/** Saves each `[name, bytes]` pair as a file, and a list of them all. */
export async function saveNamedFiles(
  job: Job,
  node: LogicalNode,
  dir: string,
  overwrite: boolean,
  parts: SaveParts,
): Promise<void> {
  const url = resolveUrl(dir);
  const mode: SaveMode = {
    format: "object",
    namesFiles: true,
    append: false,
    overwrite,
    partitionBy: [],
    delimiter: ",",
  };
  await commitTo(job, node, { url, mode }, parts, async (target) => {
    const files = await job.run<WrittenFile>(node, { type: "saveNamedFiles", target });
    const paths = files.map(({ path }) => path);
    refuseCollisions(url, paths, "Give each record a name of its own.");
    return { files: [...files, await stageFileList(parts.backend.store, url, paths)] };
  });
}

/** The folder is checked and claimed before `write` runs any task, and only the files that it gives are published. */
async function commitTo(
  job: Job,
  node: LogicalNode,
  { url, mode }: { readonly url: string; readonly mode: SaveMode },
  { backend, inputFiles }: SaveParts,
  write: (
    target: SaveTarget,
    committer: Committer,
  ) => Promise<{ files: readonly WrittenFile[]; schema?: FolderSchema }>,
): Promise<void> {
  const { store, platform, keys } = backend;
  const relayFolder = platform.reachesLocalFiles || isS3Url(url) ? undefined : keys.shared("output");
  const committer = committerFor({ store, dir: url, mode, relayFolder });
  const target = await committer.begin();
  job.onResults = (sink, results) => committer.prepare(filesIn(sink, results));
  try {
    // Inputs are listed after `begin`, which repairs a folder that is also this job's input.
    const inputs = mode.overwrite ? await listedInputs(node, { backend, inputFiles }) : [];
    await refuseUnreadRows(url, inputs);
    const { files, schema } = await write(target, committer);
    if (!replacesEverything(mode)) await refuseRespeltFolders(url, inputs, files);
    // If this failed after the commit, a rerun would append the same rows again.
    await job.saveBadRecords();
    // A losing attempt that is still writing would leave its upload behind.
    await job.drained();
    job.signal.throwIfAborted();
    // Parts may still have to be downloaded, and until they are the old data can be kept.
    job.signal.addEventListener("abort", () => committer.abort());
    await committer.commit(files, schema);
  } catch (error) {
    job.abort(error);
    await job.drained();
    await committer.abort();
    throw error;
  }
}

/** The files among a task's results. A draft is among them, since it is seldom written again. */
function filesIn(sink: Stage["sink"], results: () => unknown[]): WrittenFile[] {
  switch (sink.type) {
    case "save":
      return (results() as WrittenPart[]).flatMap(({ files }) => files);
    case "saveNamedFiles":
    case "rewriteDrafts":
    case "gatherParts":
      return results() as WrittenFile[];
    default:
      return [];
  }
}

/** The inputs behind a checkpoint count too, though they may have been deleted since. */
async function listedInputs(node: LogicalNode, { backend, inputFiles }: SaveParts): Promise<ListedInput[]> {
  const inLineage = lineageOf(node).flatMap(({ externalInput }) => externalInput ?? []);
  const listings = Array.from(new Set([...inLineage, ...externalInputsOf(node.identity)]), async (input) => {
    const listed = await inputFiles.list(input).catch((error: unknown) => {
      if (inLineage.includes(input)) throw error;
    });
    const listAgain = async () => (await listInputs(backend.store, input.paths, { folderColumns: false })).files;
    return listed ? [{ listed, listAgain }] : [];
  });
  return (await Promise.all(listings)).flat();
}
