import type { ExternalInput, Identity } from "./identity.ts";
import type { Exchange, Operation, Shuffle } from "./operation.ts";
import type { DeclaredPartitioning } from "./partitioning.ts";
import type { Size } from "./size.ts";
import type { PartitionData } from "./task.ts";

/** The call in the user's program that made a node. One call may make several nodes. */
export interface Origin {
  readonly operator: string;
  readonly site: () => string | undefined;
}

export interface Dependency {
  readonly kind: "narrow" | "shuffle";
  readonly node: LogicalNode;
}

/** What blocks and map outputs are stored under. It is the same object in the plans of all actions. */
export interface Dataset {
  readonly id: number;
}

let nextId = 0;

export function newDataset(): Dataset {
  return { id: nextId++ };
}

export interface DeferredListing {
  readonly data: readonly PartitionData[];
  readonly size: Size;
}

export interface NodeDefinition {
  readonly operation: Exclude<Operation, Shuffle> | Exchange;
  readonly inputs?: readonly LogicalNode[];
  readonly partitioning?: DeclaredPartitioning;
  /** A move lists all the inputs of its operator, itself included, since their sizes together decide its partitions. */
  readonly peers?: readonly LogicalNode[];
  readonly externalInput?: ExternalInput;
  /**
   * A source whose partitions are found, perhaps by another job, when an action first needs them. Its inputs only say
   * where its records came from, and are not planned.
   */
  readonly deferred?: () => Promise<DeferredListing>;
  /** A source that the program holds has each partition's data, and a size. */
  readonly data?: readonly PartitionData[];
  readonly size?: Size;
}

/**
 * One RDD, or a part of one, as the program defined it. It is frozen: whatever is learned or chosen about it later
 * goes into `Decisions`.
 */
export class LogicalNode implements Dataset {
  readonly id: number = nextId++;
  readonly origin: Origin;
  /** An internal node is a part of an operator's workings, and is never shown as an RDD. */
  readonly internal: boolean;
  readonly identity: Identity;
  readonly operation: NodeDefinition["operation"];
  readonly partitioning: NodeDefinition["partitioning"];
  readonly peers: NodeDefinition["peers"];
  readonly externalInput: NodeDefinition["externalInput"];
  readonly deferred: NodeDefinition["deferred"];
  readonly data: NodeDefinition["data"];
  readonly size: NodeDefinition["size"];
  #inputs: readonly LogicalNode[];

  constructor(origin: Origin, internal: boolean, identity: Identity, definition: NodeDefinition) {
    this.origin = origin;
    this.internal = internal;
    this.identity = identity;
    this.operation = definition.operation;
    this.partitioning = definition.partitioning;
    this.peers = definition.peers;
    this.externalInput = definition.externalInput;
    this.deferred = definition.deferred;
    this.data = definition.data;
    this.size = definition.size;
    this.#inputs = definition.inputs ?? [];
    Object.freeze(this);
  }

  get inputs(): readonly LogicalNode[] {
    return this.#inputs;
  }

  /** The RDDs that this one is computed from, as the user sees them. */
  get dependencies(): Dependency[] {
    const parents = this.#inputs.flatMap((node): Dependency[] =>
      node.internal ? node.dependencies : [{ kind: "narrow", node }],
    );
    return this.operation.kind === "exchange" ? parents.map(({ node }) => ({ kind: "shuffle", node })) : parents;
  }

  /** Whether the node asks for its input to be moved, or may need it to be. */
  get isMove(): boolean {
    const { operation } = this;
    return operation.kind === "exchange" || (operation.kind === "concat" && operation.mayMove === true);
  }

  /** Once a checkpoint stands for the node, no plan reads its inputs again, so they are left to the garbage collector. */
  releaseInputs(): void {
    this.#inputs = [];
  }
}
