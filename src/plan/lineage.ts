/** Every node that `root` can reach, inputs before their readers. It does not recurse, since lineages grow long. */
export function lineageOf<Node extends { readonly inputs: readonly Node[] }>(
  root: Node,
  inputsOf: (node: Node) => readonly Node[] = (node) => node.inputs,
): Node[] {
  const ordered: Node[] = [];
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

/** Where slice `index` starts when `length` things are cut into `slices`. */
export function sliceStart(index: number, length: number, slices: number): number {
  const product = index * length;
  if (Number.isSafeInteger(product)) return Math.floor(product / slices);
  return Number((BigInt(index) * BigInt(length)) / BigInt(slices));
}
