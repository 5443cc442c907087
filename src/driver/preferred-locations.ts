import { narrowInputsOf, type PartitionRef, type PhysicalNode } from "../plan/physical-node.ts";
import type { KeyLayout } from "../storage/key-layout.ts";
import { parentUrl } from "../storage/urls.ts";

/** The prefixes of the nearest stored data behind a partition of a node. */
export function preferredLocationsOf(node: PhysicalNode, partition: number, keys: KeyLayout): string[] {
  const locations = new Set<string>();
  const seen = new Set<string>();
  const pending: PartitionRef[] = [[node, partition]];
  for (const [each, index] of pending) {
    if (seen.has(`${each.id}:${index}`)) continue;
    seen.add(`${each.id}:${index}`);
    const own = ownLocations(each, index, keys);
    for (const location of own ?? []) locations.add(location);
    if (!own) for (const input of placingInputsOf(each, index)) pending.push(input);
  }
  return [...locations];
}

/** A broadcast join reads all of its small side wherever it runs, so only the other side has a say. */
function placingInputsOf(node: PhysicalNode, partition: number): PartitionRef[] {
  const { operation } = node;
  const inputs = narrowInputsOf(node, partition);
  if (operation.kind !== "kernel" || operation.type !== "join" || !operation.broadcast) return inputs;
  return [inputs[operation.build === "left" ? 1 : 0]];
}

function ownLocations(node: PhysicalNode, partition: number, keys: KeyLayout): readonly string[] | undefined {
  const data = node.data?.[partition];
  const isStored = (node.persistence && !node.internal) || node.operation.kind === "shuffle" || data?.kind === "part";
  if (isStored) return [`${keys.home(partition)}/`];
  if (data?.kind === "splits") return data.splits.map(({ path }) => `${parentUrl(path).replace(/\/$/, "")}/`);
  return data?.kind === "items" ? data.locations : undefined;
}
