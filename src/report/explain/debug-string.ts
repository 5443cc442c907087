import type { DraftPlanner } from "../../driver/draft-planner.ts";
import { cachedPartitions, siteOf } from "../../driver/stage-outline.ts";
import type { LogicalNode } from "../../plan/logical-node.ts";
import { EVERYTHING } from "../../planner/requirements.ts";
import { printable } from "../printable.ts";

/** Past this width lines stop moving right, or a long loop's text would grow with the square of its length. */
const MAX_MARGIN = 120;

interface Pending {
  readonly node: LogicalNode;
  /** The text that is printed to the left of the node's stage. */
  readonly margin: string;
  /** The text that is printed under the stage's count, if the node is in the same stage as its reader. */
  readonly rail?: string;
  /** The reader's stage has more lines to come, so its vertical rail continues beside this node's stage. */
  readonly followed?: boolean;
}

/** The lineage from `root` back to its sources, laid out as Spark's is. `?` is a count yet to be measured. */
export async function debugString(draft: DraftPlanner, root: LogicalNode): Promise<string> {
  await draft.planner.planAction(root, EVERYTHING);
  const lines: string[] = [];
  const shown = new Set<LogicalNode>();
  const pending: Pending[] = [{ node: root, margin: "" }];
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { node, margin, followed } = next;
    const planned = await draft.planner.plan(node);
    const { isGuess, partitions } = planned.size;
    const count = `${node === root ? "" : "+-"}(${isGuess ? "?" : partitions})`;
    const rail = next.rail ?? `${(followed ? "|" : "").padEnd(count.indexOf("(") + 1)}|`.padEnd(count.length);
    lines.push(`${margin}${next.rail ?? count} ${describeNode(node, draft)}${shown.has(node) ? " (above)" : ""}`);
    if (shown.has(node)) continue;
    shown.add(node);
    const cached = cachedPartitions(planned, draft.stored);
    if (cached > 0) lines.push(`${margin}${rail}     CachedPartitions: ${cached}`);

    const branch = margin.length < MAX_MARGIN ? margin + rail.slice(0, rail.lastIndexOf("|")) : margin;
    for (const [fromLast, { kind, node: parent }] of node.dependencies.toReversed().entries()) {
      const place = kind === "shuffle" ? { margin: branch } : { margin, rail };
      pending.push({ node: parent, ...place, followed: fromLast > 0 || (followed && next.rail !== undefined) });
    }
  }
  return lines.map(printable).join("\n");
}

function describeNode(node: LogicalNode, draft: DraftPlanner): string {
  const { id, origin, externalInput, dependencies } = node;
  const [name, persistence] = [draft.decisions.names.get(node), draft.decisions.persistence.get(node)];
  const state = draft.checkpointStateOf(node);
  const site = siteOf(origin);
  const parts = [
    name && JSON.stringify(name),
    externalInput && describePaths(externalInput.paths),
    `${origin.operator}[${id}]`,
    site && `at ${site}`,
    dependencies.some(({ kind }) => kind === "shuffle") && "[shuffle]",
    persistence && `[${persistence.level}]`,
    state !== "initialized" && (state === "checkpointed" ? "[checkpointed]" : `[checkpoint ${state}]`),
  ];
  return parts.filter(Boolean).join(" ");
}

export function describePaths([first, ...others]: readonly string[]): string {
  return others.length > 0 ? `${first} and ${others.length} more` : first;
}
