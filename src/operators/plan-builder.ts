import type { Decisions } from "../plan/decisions.ts";
import { identityOf } from "../plan/identity.ts";
import { LogicalNode, type NodeDefinition, type Origin } from "../plan/logical-node.ts";

/** Makes the logical nodes of one call in the user's program. */
export class PlanBuilder {
  readonly origin: Origin;
  /** An operator looks here for what is already known of its inputs' partitioning. */
  readonly decisions: Decisions;
  readonly #internal: boolean;

  constructor(origin: Origin, decisions: Decisions, internal = false) {
    this.origin = origin;
    this.decisions = decisions;
    this.#internal = internal;
  }

  /** Makes the nodes that are the call's workings, as opposed to the RDD that it returns. */
  get inner(): PlanBuilder {
    return new PlanBuilder(this.origin, this.decisions, true);
  }

  node(definition: NodeDefinition): LogicalNode {
    const versions = (definition.inputs ?? []).map((input) => this.decisions.checkpointRequests.get(input)?.version);
    return new LogicalNode(this.origin, this.#internal, identityOf(definition, versions), definition);
  }
}
