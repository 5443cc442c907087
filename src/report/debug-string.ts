import type { Engine } from "../driver/engine.ts";
import { forecastSizes } from "../driver/forecast.ts";
import type { Dependency, PlanNode } from "../plan/plan-node.ts";

/** Past this depth lines stop moving right, or a long loop's text would grow with the square of its length. */
const MAX_INDENT = 40;

/** The lineage from `root` back to its sources, with each stage's partition count. `?` is a count yet to be measured. */
export async function debugString(engine: Engine, root: PlanNode): Promise<string> {
  const sizes = await forecastSizes(engine, root);
  const lines: string[] = [];
  const shown = new Set<PlanNode>();
  const pending: (Dependency & { readonly depth: number })[] = [{ kind: "narrow", node: root, depth: 0 }];
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { kind, node, depth } = next;
    const size = sizes.get(node);
    const count = `(${size?.certain ? size.partitions : "?"})`;
    const lead = node === root ? count : kind === "shuffle" ? `+-${count}` : " |";
    lines.push(
      `${"   ".repeat(Math.min(depth, MAX_INDENT))}${lead} ${describeNode(node)}${shown.has(node) ? " (above)" : ""}`,
    );
    if (shown.has(node)) continue;
    shown.add(node);
    for (const parent of node.dependencies.toReversed()) {
      pending.push({ ...parent, depth: depth + Number(parent.kind === "shuffle") });
    }
  }
  return lines.join("\n");
}

export function describeNode({ id, origin, name, persistence, checkpoint, externalInput }: PlanNode): string {
  const site = origin.site();
  const parts = [
    name && JSON.stringify(name),
    `${origin.operator}[${id}]`,
    externalInput?.paths.join(", "),
    site && `at ${site}`,
    persistence && `[${persistence.level}]`,
    checkpoint && `[checkpoint ${checkpoint.state}]`,
  ];
  return parts.filter(Boolean).join(" ");
}
