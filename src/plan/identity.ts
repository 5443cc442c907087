import { createHash } from "node:crypto";
import { isShipped, reachesOutside } from "./operation.ts";
import type { ExternalInput, NodeDefinition, PlanNode } from "./plan-node.ts";

/** What a node's records follow from. It outlives the lineage, so a cut does not change it. */
export interface Identity {
  /** Of the code, captured values and arguments of the whole lineage. */
  readonly hash: string;
  readonly externalInputs: readonly ExternalInput[];
  readonly reachesOutside: boolean;
}

export function identityOf(definition: NodeDefinition): Identity {
  const { operation, inputs = [], partitioning, externalInput, data, size } = definition;
  const placement = operation.kind === "exchange" ? askedFor(partitioning) : undefined;
  const parents = inputs.map((input) => input.identity.hash);
  const inherited = inputs.length === 1 ? inputs[0].identity.externalInputs : externalInputsOf(inputs);
  return {
    hash: digestOf([operation, placement, externalInput, data, size?.partitions, parents]),
    externalInputs: externalInput ? [externalInput] : inherited,
    reachesOutside: reachesOutside(operation) || inputs.some((input) => input.identity.reachesOutside),
  };
}

/** A hash of plain data that may hold bytes and shipped values. */
export function digestOf(description: unknown): string {
  const hash = createHash("sha256");
  // Reads through `this`, as the replacer's own argument has already been through a Buffer's toJSON.
  function abridge(this: Record<string, unknown>, key: string): unknown {
    const value = this[key];
    if (isShipped(value)) return value.hash;
    if (!(value instanceof Uint8Array)) return value;
    hash.update(value);
    return value.length;
  }
  const text = JSON.stringify(description, abridge);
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
