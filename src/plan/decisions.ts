import { Turns } from "../core/turns.ts";
import type { FieldNeeds } from "./field-needs.ts";
import type { Dataset, LogicalNode } from "./logical-node.ts";
import type { JoinSide, Shuffle } from "./operation.ts";
import type { DeclaredPartitioning, Partitioning, TentativePartitioning } from "./partitioning.ts";
import type { CheckpointRequest, Persistence } from "./persistence.ts";
import type { Size, Volume } from "./size.ts";
import type { PartitionData } from "./task.ts";

/** The partitions of files or of a checkpoint. */
export interface Listing {
  readonly data: readonly PartitionData[];
  readonly size: Size;
  /** A checkpoint keeps its RDD's partitioning. */
  readonly partitioning?: Partitioning;
}

/** One level of a shuffle. */
export interface ShuffleLevel {
  readonly dataset: Dataset;
  readonly operation: Shuffle;
  readonly partitions: number;
}

export interface JoinStrategy {
  /** The side that tasks hold in a table. */
  readonly build: JoinSide;
  /** If that side is broadcast, these shuffles gather it into one partition, and the other side stays put. */
  readonly broadcast?: { readonly levels: readonly ShuffleLevel[]; readonly volume: Volume };
}

/** One kind of decision, by its subject. Subjects are held weakly, so a dropped RDD costs the driver nothing. */
export class DecisionTable<Subject extends object, Value> {
  readonly #values = new WeakMap<Subject, Value>();
  readonly #turns = new Turns<Subject>();
  readonly #parent?: DecisionTable<Subject, Value>;

  constructor(parent?: DecisionTable<Subject, Value>) {
    this.#parent = parent;
  }

  get(subject: Subject): Value | undefined {
    return this.#values.get(subject) ?? this.#parent?.get(subject);
  }

  /** Whether the decision was made in a draft, and so from estimates. */
  isGuess(subject: Subject): boolean {
    return this.#parent !== undefined && this.#values.has(subject);
  }

  set(subject: Subject, value: Value): void {
    this.#values.set(subject, value);
  }

  delete(subject: Subject): void {
    this.#values.delete(subject);
  }

  /** Records the value unless there is one already, and gives the one that stands. */
  propose(subject: Subject, value: Value): Value {
    const earlier = this.get(subject);
    if (earlier === undefined) this.set(subject, value);
    return earlier ?? value;
  }

  /** Works like `propose`, for a value that takes work to find. Actions that run at the same time do that work once. */
  async decide(subject: Subject, find: () => Promise<Value>): Promise<Value> {
    return (
      this.get(subject) ??
      this.#turns.take(subject, async () => this.get(subject) ?? this.propose(subject, await find()))
    );
  }
}

/**
 * All that has been learned or chosen about one context's logical nodes. With the logical plan, it determines the
 * physical plan. What shapes a partition is decided once, so a recomputed partition is the same partition.
 */
export class Decisions {
  // The program makes these choices, and may change some between actions.
  readonly names: DecisionTable<LogicalNode, string>;
  readonly persistence: DecisionTable<LogicalNode, Persistence>;
  readonly checkpointRequests: DecisionTable<LogicalNode, CheckpointRequest>;

  // The planner makes these, from statistics.
  readonly listings: DecisionTable<LogicalNode, Listing>;
  readonly partitionCounts: DecisionTable<LogicalNode, number>;
  /** The fixed partitioning that was chosen for each open one. */
  readonly partitionings: DecisionTable<Partitioning, Partitioning>;
  readonly tentativeHolds: DecisionTable<TentativePartitioning, boolean>;
  readonly joins: DecisionTable<LogicalNode, JoinStrategy>;
  /** These shuffles are written before their partition count is known, in order to measure them. */
  readonly earlyShuffles: DecisionTable<LogicalNode, ShuffleLevel>;
  readonly measuredVolumes: DecisionTable<LogicalNode, Volume>;
  /** A move has no levels here if its input proved to be in place. */
  readonly shuffles: DecisionTable<LogicalNode, readonly ShuffleLevel[]>;
  readonly recordCounts: DecisionTable<LogicalNode, readonly number[]>;
  /** These are the fields that each move's shuffle carries. */
  readonly shuffledFields: DecisionTable<LogicalNode, FieldNeeds>;
  /** For the last of a source's first filters, this is the source without the folders that they rule out. */
  readonly prunedSources: DecisionTable<LogicalNode, LogicalNode>;
  /** This is what each move reads: its input, or that input over a pruned source. */
  readonly movedInputs: DecisionTable<LogicalNode, LogicalNode>;

  // The driver's checkpoints make these.
  readonly partsFolders: DecisionTable<LogicalNode, string>;
  /** A committed checkpoint stands for its node's whole lineage. */
  readonly checkpoints: DecisionTable<LogicalNode, Listing>;

  /** With a parent this is a draft: it sees the parent's decisions, and adds its own without changing them. */
  constructor(parent?: Decisions) {
    this.names = new DecisionTable(parent?.names);
    this.persistence = new DecisionTable(parent?.persistence);
    this.checkpointRequests = new DecisionTable(parent?.checkpointRequests);
    this.listings = new DecisionTable(parent?.listings);
    this.partitionCounts = new DecisionTable(parent?.partitionCounts);
    this.partitionings = new DecisionTable(parent?.partitionings);
    this.tentativeHolds = new DecisionTable(parent?.tentativeHolds);
    this.joins = new DecisionTable(parent?.joins);
    this.earlyShuffles = new DecisionTable(parent?.earlyShuffles);
    this.measuredVolumes = new DecisionTable(parent?.measuredVolumes);
    this.shuffles = new DecisionTable(parent?.shuffles);
    this.recordCounts = new DecisionTable(parent?.recordCounts);
    this.shuffledFields = new DecisionTable(parent?.shuffledFields);
    this.prunedSources = new DecisionTable(parent?.prunedSources);
    this.movedInputs = new DecisionTable(parent?.movedInputs);
    this.partsFolders = new DecisionTable(parent?.partsFolders);
    this.checkpoints = new DecisionTable(parent?.checkpoints);
  }

  /** The partitioning that a node passes on to one that keeps its keys in place. */
  declaredPartitioning(node: LogicalNode): DeclaredPartitioning | undefined {
    return node.partitioning ?? this.listings.get(node)?.partitioning;
  }

  /** The node's partitioning as things stand. Once the node has been planned, it is fixed and certain. */
  partitioningOf(node: LogicalNode): Partitioning | undefined {
    const declared = this.declaredPartitioning(node);
    if (declared?.kind === "tentative" && this.tentativeHolds.get(declared) === false) return undefined;
    const partitioning = declared?.kind === "tentative" ? declared.partitioning : declared;
    return partitioning && (this.partitionings.get(partitioning) ?? partitioning);
  }

  /** Whether the node would lose its partitioning if a join behind it chose to broadcast. */
  mayLosePartitioning({ partitioning }: LogicalNode): boolean {
    return partitioning?.kind === "tentative" && this.tentativeHolds.get(partitioning) === undefined;
  }

  /** Decides that such a join shuffles, because something is about to rely on the node's partitioning. */
  keepPartitioning({ partitioning }: LogicalNode): void {
    if (partitioning?.kind === "tentative") this.tentativeHolds.propose(partitioning, true);
  }

  /** Decides that such a join broadcasts, unless something has come to rely on the partitioning. */
  dropPartitioning({ partitioning }: LogicalNode): void {
    if (partitioning?.kind === "tentative") this.tentativeHolds.propose(partitioning, false);
  }
}
