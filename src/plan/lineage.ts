import { type PlanNode, partitionCount, sizeOf } from "./plan-node.ts";

export type PartitionRef = readonly [node: PlanNode, partition: number];

/** Every node that `root` can reach, inputs before their readers. No recursion: lineages grow long. */
export function lineageOf(
  root: PlanNode,
  inputsOf: (node: PlanNode) => readonly PlanNode[] = (node) => node.inputs,
): PlanNode[] {
  const ordered: PlanNode[] = [];
  const seen = new Set([root]);
  const path = [{ node: root, inputs: inputsOf(root), next: 0 }];
  while (path.length > 0) {
    const top = path[path.length - 1];
    const input = top.inputs[top.next++];
    if (!input) {
      ordered.push(top.node);
      path.pop();
    } else if (!seen.has(input)) {
      seen.add(input);
      path.push({ node: input, inputs: inputsOf(input), next: 0 });
    }
  }
  return ordered;
}

/** The nodes that a task ending in `root` may run: back to the sources, and to the shuffles that it reads. */
export function narrowLineageOf(root: PlanNode): PlanNode[] {
  return lineageOf(root, (node) => (node.operation.kind === "shuffle" ? [] : node.inputs));
}

/** Where slice `index` starts when `length` things are cut into `slices`. */
export function sliceStart(index: number, length: number, slices: number): number {
  const product = index * length;
  if (Number.isSafeInteger(product)) return Math.floor(product / slices);
  return Number((BigInt(index) * BigInt(length)) / BigInt(slices));
}

/** The partitions that one partition is computed from, inside its task. */
export function narrowInputsOf(node: PlanNode, partition: number): PartitionRef[] {
  const { operation, inputs } = node;
  if (operation.kind === "shuffle") return [];
  if (operation.kind === "exchange") return [[inputs[0], partition]];
  if (operation.type === "union") return [unionInput(node, partition)];
  if (operation.type === "coalesce") {
    const [first, end] = [partition, partition + 1].map((index) =>
      sliceStart(index, partitionCount(inputs[0]), partitionCount(node)),
    );
    return Array.from({ length: end - first }, (_, offset) => [inputs[0], first + offset]);
  }
  if (operation.type === "cartesian") {
    const columns = partitionCount(inputs[1]);
    return [
      [inputs[0], Math.floor(partition / columns)],
      [inputs[1], partition % columns],
    ];
  }
  if (operation.type === "join" && operation.broadcast) {
    const built = operation.build === "left" ? 0 : 1;
    return inputs.map((input, side) => [input, side === built ? 0 : partition]);
  }
  return inputs.map((input) => [input, partition]);
}

function unionInput(node: PlanNode, partition: number): PartitionRef {
  const { starts = [] } = sizeOf(node);
  let [low, high] = [0, starts.length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (starts[middle] <= partition) low = middle;
    else high = middle - 1;
  }
  return [node.inputs[low], partition - starts[low]];
}
