import type { ShuffleLevel } from "../../src/plan/decisions.ts";
import { NO_EFFECTS } from "../../src/plan/effects.ts";
import { newDataset } from "../../src/plan/logical-node.ts";
import type { CallLimits, Operation } from "../../src/plan/operation.ts";
import { type PhysicalNode, physicalNode } from "../../src/plan/physical-node.ts";
import type { ShippedValue } from "../../src/plan/shipped-value.ts";
import { shuffled } from "../../src/planner/lower.ts";
import { sizeFromInputs } from "../../src/planner/sizes.ts";

const origin = { operator: "test", site: () => undefined };
const PLAIN_FUNCTION: ShippedValue = {
  hash: "fn",
  payload: new Uint8Array(),
  packages: [],
  handles: [],
  classIds: [],
  isAsync: false,
  effects: NO_EFFECTS,
};

function node(operation: Operation, inputs: PhysicalNode[], size) {
  return physicalNode({ dataset: newDataset(), origin, internal: false, operation, inputs, size });
}

/** These make physical nodes without a context. Their functions are never run. */
export function source(partitions: number, estimatedBytes = 0) {
  return node({ kind: "source", type: "items" }, [], { partitions, estimatedBytes });
}

export function narrow(operation: Operation, ...inputs: PhysicalNode[]) {
  return node(
    operation,
    inputs,
    sizeFromInputs(
      origin,
      operation,
      inputs.map(({ size }) => size),
    ),
  );
}

export function mapStep(
  input: PhysicalNode,
  { isRandom = false, ...asked }: Partial<CallLimits> & { isRandom?: boolean },
) {
  const fn = { ...PLAIN_FUNCTION, effects: { ...NO_EFFECTS, usesRandom: isRandom } };
  const limits = { concurrency: 1, retries: 0, speculate: false, makesCalls: false, ...asked };
  return narrow({ kind: "step", type: "map", fn, limits }, input);
}

export function through(input: PhysicalNode, levels: readonly ShuffleLevel[]) {
  return shuffled(origin, input, levels, input.size);
}
