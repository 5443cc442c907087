import { sizeFromInputs } from "../../src/operators/sizes.ts";
import { NO_EFFECTS } from "../../src/plan/effects.ts";
import type { CallLimits, Operation } from "../../src/plan/operation.ts";
import { type PlanNode, planNode, sizeOf } from "../../src/plan/plan-node.ts";
import type { ShippedValue } from "../../src/plan/shipped-value.ts";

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

/** Prepared plan nodes, made without a context. Their functions are never run. */
export function source(partitions: number, estimatedBytes = 0) {
  return planNode({ origin, operation: { kind: "source", type: "items" }, size: { partitions, estimatedBytes } });
}

export function narrow(operation: Operation, ...inputs: PlanNode[]) {
  const node = planNode({ origin, operation, inputs });
  node.size = sizeFromInputs(node, inputs.map(sizeOf));
  return node;
}

export function mapStep(input: PlanNode, { isRandom = false, ...asked }: Partial<CallLimits> & { isRandom?: boolean }) {
  const fn = { ...PLAIN_FUNCTION, effects: { ...NO_EFFECTS, usesRandom: isRandom } };
  const limits = { concurrency: 1, retries: 0, speculate: false, makesCalls: false, ...asked };
  return narrow({ kind: "step", type: "map", fn, limits }, input);
}

/** Still to be lowered by the shuffle planner. */
export function exchangeOf(input: PlanNode) {
  return planNode({ origin, operation: { kind: "exchange" }, inputs: [input] });
}
