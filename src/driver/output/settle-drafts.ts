import { isDeepStrictEqual } from "node:util";
import { writerOf } from "../../formats/formats.ts";
import { fitFields } from "../../formats/write/folder-fit.ts";
import { inferFields } from "../../formats/write/inferred-schema.ts";
import type { DraftGroup, SaveSpec, WrittenFile, WrittenPart } from "../../plan/save.ts";
import { inParallel } from "../../storage/in-parallel.ts";
import type { ObjectStore } from "../../storage/object-store.ts";

export interface WrittenParts {
  readonly parts: readonly WrittenPart[];
  readonly spec: SaveSpec;
}

/** Such a save writes no file. Other readers refuse a Parquet file with no columns, and so its whole folder. */
export function lacksColumns(spec: SaveSpec): boolean {
  const { columns } = writerOf(spec);
  return spec.fields?.length === 0 && columns?.areFixed === true && !columns.areFlat;
}

/** Settles the columns of a save that infers them, and has `rewrite` replace each draft that is not a file of them. */
export async function settleDrafts(
  { parts, spec: unsettled }: WrittenParts,
  store: ObjectStore,
  rewrite: (groups: readonly DraftGroup[], spec: SaveSpec) => Promise<WrittenFile[]>,
): Promise<WrittenParts> {
  if (unsettled.inference === undefined) return { parts, spec: unsettled };
  const reports = parts.flatMap(({ drafted }) => drafted ?? []);
  const sketches = reports.map(({ sketch }) => sketch);
  const fields = fitFields(inferFields(sketches, unsettled, unsettled.inference), unsettled.fit);
  const spec = { ...unsettled, ...(fields && { fields }) };

  const keepsFiles = !lacksColumns(spec);
  const groups = reports.flatMap((report) => report.groups);
  const stale = (keepsFiles ? groups : []).flatMap((group) => {
    const hasSettledColumns = group.columns !== undefined && isDeepStrictEqual(group.columns.fields, fields);
    const drafts = group.drafts.filter(({ hasBlocks }) => hasBlocks || !hasSettledColumns);
    return drafts.length > 0 ? [{ ...group, drafts }] : [];
  });
  const rewritten = new Map((stale.length > 0 ? await rewrite(stale, spec) : []).map((file) => [file.path, file]));

  const replaced = parts.flatMap(({ files }) => files).filter(({ path }) => !keepsFiles || rewritten.has(path));
  const copies = groups.flatMap(({ drafts }) => drafts).filter(({ isCopy }) => isCopy);
  const relayed = replaced.flatMap((file) => ("relayUrl" in file ? [file.relayUrl] : []));
  await store.delete([...copies.map(({ url }) => url), ...relayed]);
  const staged = replaced.flatMap((file) => ("staged" in file ? [file.staged] : []));
  await inParallel(staged, (object) => store.discard(object));
  return {
    spec,
    parts: parts.map((part) => ({
      ...part,
      files: keepsFiles ? part.files.map((file) => rewritten.get(file.path) ?? file) : [],
    })),
  };
}
