import { externalInputsOf } from "../../plan/identity.ts";
import { lineageOf } from "../../plan/lineage.ts";
import type { LogicalNode } from "../../plan/logical-node.ts";
import type { AnySaveOptions, SaveFormat } from "../../plan/save.ts";
import { isS3Url, resolveUrl } from "../../storage/urls.ts";
import type { Backend } from "../backend.ts";
import { FolderCommitter } from "../commit/folder-committer.ts";
import type { InputFiles } from "../input-files.ts";
import type { Job } from "../job.ts";
import { knownSchemas } from "../output/known-schemas.ts";
import { checkSaveOptions } from "../output/save-options.ts";
import { checkedFiles } from "../output/save-spec.ts";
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

/** The folder is checked and claimed before any task runs, and only the winning attempts' parts are published. */
export async function save(
  job: Job,
  node: LogicalNode,
  { format, dir, options }: SaveCall,
  { backend, inputFiles }: SaveParts,
): Promise<void> {
  const { store, platform, keys } = backend;
  const inputs = lineageOf(node).flatMap(({ externalInput }) => externalInput ?? []);
  // A column keeps its type through a checkpoint too, so these go beyond the lineage.
  const scans = externalInputsOf(node.identity).flatMap((input) =>
    input.scan ? [{ scan: input.scan, listFiles: () => inputFiles.wholeFiles(input) }] : [],
  );
  const listInputs = async (): Promise<string[]> =>
    (await Promise.all(inputs.map((input) => inputFiles.list(input)))).flat().map(({ url }) => url);
  const relayFolder = platform.reachesLocalFiles || isS3Url(resolveUrl(dir)) ? undefined : keys.shared("output");
  // These two come before any await, since the caller may go on to change the options or its directory.
  const settings = checkSaveOptions(format, options);
  const committer = new FolderCommitter({ store, dir, mode: settings, listInputs, relayFolder });
  const target = await committer.begin();
  try {
    const known = await knownSchemas(settings, store, scans, job.signal);
    const parts = await writeParts(job, node, { settings, target, known });
    // A losing attempt that is still writing would leave its upload behind.
    await job.drained();
    job.signal.throwIfAborted();
    // Parts may still have to be downloaded, and until they are the old data can be kept.
    job.signal.addEventListener("abort", () => committer.abort());
    await committer.commit(checkedFiles(settings, parts));
  } catch (error) {
    job.abort(error);
    await job.drained();
    await committer.abort();
    throw error;
  }
}
