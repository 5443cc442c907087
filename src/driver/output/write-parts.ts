import { encodeBlocks } from "../../codec/block-stream.ts";
import { items } from "../../operators/sources.ts";
import type { LogicalNode } from "../../plan/logical-node.ts";
import type { DraftGroup, SaveSpec, WrittenFile, WrittenPart } from "../../plan/save.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import type { Job } from "../job.ts";
import { settleDrafts, type WrittenParts } from "./settle-drafts.ts";

/** An empty draft takes one request to write again, so one task takes many. */
const EMPTY_DRAFTS_IN_TASK = 32;

/** Writes the parts of a save out of sight. It computes the RDD once, even if the columns have to be inferred. */
export async function writeParts(
  job: Job,
  node: LogicalNode,
  spec: SaveSpec,
  store: ObjectStore,
): Promise<WrittenParts> {
  const parts = await job.run<WrittenPart>(node, { type: "save", spec });
  return settleDrafts({ parts, spec }, store, async (groups, settled) => {
    const slices = shareOut(groups).map((share) => encodeBlocks(share, job.classes));
    const drafts = await job.plan(items(job.builder, slices));
    const stage = job.stage(drafts, { type: "rewriteDrafts", spec: settled }, "rewrite parts with the shared columns");
    return (await job.results<WrittenFile>(stage)).flat();
  });
}

/** Gives each task's groups. */
function shareOut(groups: readonly DraftGroup[]): DraftGroup[][] {
  const isEmpty = ({ drafts }: DraftGroup): boolean => drafts.every((draft) => !draft.hasBlocks && !draft.fileRecords);
  const shares = groups.filter((group) => !isEmpty(group)).map((group) => [group]);
  const empty = groups.filter(isEmpty);
  while (empty.length > 0) shares.push(empty.splice(0, EMPTY_DRAFTS_IN_TASK));
  return shares;
}
