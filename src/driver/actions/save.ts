import { readableTwice } from "../../operators/narrow.ts";
import { lineageOf } from "../../plan/lineage.ts";
import type { Origin, PlanNode } from "../../plan/plan-node.ts";
import type { AnySaveOptions, SaveFormat, SchemaSketch, WrittenPart } from "../../plan/save.ts";
import { isS3Url, resolveUrl } from "../../storage/urls.ts";
import { FolderCommitter } from "../commit/folder-committer.ts";
import type { Job } from "../job.ts";
import { knownSchemas } from "../output/known-schemas.ts";
import { checkSaveOptions } from "../output/save-options.ts";
import { checkedFiles, needsSchema, saveSpec } from "../output/save-spec.ts";

export interface SaveCall {
  readonly origin: Origin;
  readonly format: SaveFormat;
  readonly dir: string;
  readonly options: AnySaveOptions;
}

/** The folder is checked and claimed before any task runs, and only the winning attempts' parts are published. */
export async function save(job: Job, node: PlanNode, { origin, format, dir, options }: SaveCall): Promise<void> {
  const { backend, inputFiles } = job.engine;
  const { store, platform, keys } = backend;
  const inputs = lineageOf(node).flatMap(({ externalInput }) => externalInput ?? []);
  const scans = lineageOf(node).flatMap(({ operation, externalInput }) =>
    operation.kind === "source" && operation.type === "files" && externalInput
      ? [{ scan: operation.scan, listFiles: () => inputFiles.list(externalInput) }]
      : [],
  );
  const listInputs = async (): Promise<string[]> =>
    (await Promise.all(inputs.map((input) => inputFiles.list(input)))).flat().map(({ url }) => url);
  const relayFolder = platform.reachesLocalFiles || isS3Url(resolveUrl(dir)) ? undefined : keys.shared("output");
  // These two come before any await, since the caller may go on to change the options or its directory.
  const settings = checkSaveOptions(format, options);
  const committer = new FolderCommitter({ store, dir, mode: settings, listInputs, relayFolder });
  const target = await committer.begin();
  const records = needsSchema(settings) ? readableTwice({ origin }, node, "sameRecords") : node;
  try {
    const known = await knownSchemas(settings, store, scans, job.signal);
    await job.prepare(records);
    const sketching = needsSchema(settings) && job.stage(records, { type: "sketchSchema", known }, "infer the schema");
    const sketches = sketching ? (await job.results<SchemaSketch>(sketching)).flat() : [];
    const parts = await job.run<WrittenPart>(records, {
      type: "save",
      spec: saveSpec(settings, target, known, sketches),
    });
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
  } finally {
    if (records !== node) await job.engine.unpersist(records);
  }
}
