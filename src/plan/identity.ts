import { createHash } from "node:crypto";
import { combineEffects, type Effects, effectsOf } from "./effects.ts";
import { isShipped } from "./operation.ts";
import type { ExternalInput, NodeDefinition, PlanNode } from "./plan-node.ts";

/** What a node's records follow from. It outlives the lineage, so a cut does not change it. */
export interface Identity {
  /** Of the code, captured values and arguments of the whole lineage. */
  readonly hash: string;
  readonly externalInputs: readonly ExternalInput[];
  /** Of the whole lineage. */
  readonly effects: Effects;
}

export function identityOf(definition: NodeDefinition): Identity {
  const { operation, inputs = [], partitioning, externalInput, data, size } = definition;
  const placement = operation.kind === "exchange" ? askedFor(partitioning) : undefined;
  // A checkpoint's version stands for outside data, so whatever is made from it changes with it.
  const parents = inputs.map(({ identity, checkpoint }) => identity.hash + (checkpoint?.version ?? ""));
  const inherited = inputs.length === 1 ? inputs[0].identity.externalInputs : externalInputsOf(inputs);
  return {
    hash: digestOf([operation, placement, externalInput, data, size?.partitions, parents]),
    externalInputs: externalInput ? [externalInput] : inherited,
    effects: inputs.map(({ identity }) => identity.effects).reduce(combineEffects, effectsOf(operation)),
  };
}

/** A hash of plain data that may hold bytes and shipped values. */
export function digestOf(description: unknown): string {
  const hash = createHash("sha256");
  // Not a replacer for JSON.stringify, which would first turn every Buffer into an array of numbers.
  function abridge(value: unknown): unknown {
    if (typeof value !== "object" || value === null) return value;
    if (value instanceof Uint8Array) {
      hash.update(value);
      return value.length;
    }
    if (Array.isArray(value)) return value.map(abridge);
    if (isShipped(value) && value.payload instanceof Uint8Array) return value.hash;
    return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, abridge(field)]));
  }
  const text = JSON.stringify(abridge(description));
  return hash.update(text).digest("hex");
}

/** A count that the engine chose may or may not be known yet, so it is no part of an identity. */
function askedFor(partitioning: PlanNode["partitioning"]): unknown {
  if (partitioning?.kind === "hash") return partitioning.automatic ? "automatic" : partitioning.numPartitions;
  if (partitioning?.kind === "range") return partitioning.asked;
  return partitioning?.kind === "custom" ? partitioning.shipped : undefined;
}

function externalInputsOf(inputs: readonly PlanNode[]): ExternalInput[] {
  return [...new Set(inputs.flatMap((input) => input.identity.externalInputs))];
}
