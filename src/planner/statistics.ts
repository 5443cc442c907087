import type { Listing } from "../plan/decisions.ts";
import type { FieldNeeds } from "../plan/field-needs.ts";
import type { ExternalInput } from "../plan/identity.ts";
import type { LogicalNode } from "../plan/logical-node.ts";
import type { PhysicalNode } from "../plan/physical-node.ts";
import type { RowCondition } from "../plan/row-condition.ts";
import type { DrawnSample } from "../plan/sink.ts";
import type { Volume } from "../plan/size.ts";

/** What the planner may ask about data. An action measures the answers, and `explain` estimates them. */
export interface Statistics {
  /** The partitions of a source that reads files or a checkpoint. */
  list(source: LogicalNode): Promise<Listing>;
  /** Whether the names of folders alone show that some of the files have no row that passes the filters. */
  rulesOutFiles(input: ExternalInput, conditions: readonly RowCondition[]): Promise<boolean>;
  measureShuffle(shuffle: PhysicalNode): Promise<ShuffleMeasurement>;
  /** Samples enough keys to cut the node into `partitions` ranges, if that count is known. */
  sampleKeys(node: PhysicalNode, partitions: number | undefined, fields: FieldNeeds): Promise<KeySample>;
  /** The number of records in each partition. `purpose` names the stage in reports. */
  countRecords(node: PhysicalNode, purpose: string): Promise<number[]>;
}

export interface ShuffleMeasurement {
  readonly volume: Volume;
  /** An estimate has no count of records. */
  readonly records?: number;
  /** The most buckets that any map task wrote. */
  readonly buckets: number;
}

export interface KeySample {
  readonly volume: Volume;
  /** Each partition that was read gives one draw. An estimate has no draws, since it reads nothing. */
  readonly draws?: readonly DrawnSample[];
}
