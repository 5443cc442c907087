import { joinUrl } from "./urls.ts";

/** S3 limits the request rate for each prefix, so the shard comes before the context's id. */
const SHARDS = 32;

const shardName = (shard: number): string => shard.toString(16).padStart(2, "0");

/** Where one context keeps its scratch data under the work folder. */
export class KeyLayout {
  readonly #workDir: string;
  readonly #contextId: string;

  constructor(workDir: string, contextId: string) {
    this.#workDir = workDir;
    this.#contextId = contextId;
  }

  /** The folder that holds every context's lease. */
  static leaseFolder(workDir: string): string {
    return joinUrl(workDir, "leases");
  }

  /** Exists, and is refreshed, for as long as the driver lives. */
  get lease(): string {
    return joinUrl(KeyLayout.leaseFolder(this.#workDir), this.#contextId);
  }

  /** Every folder that the context may have written to. */
  get folders(): string[] {
    return [this.shared(), ...Array.from({ length: SHARDS }, (_, shard) => this.shardOf(shard))];
  }

  /** The prefix of all that is stored for partitions with this index, whatever their RDD. */
  home(partition: number): string {
    return joinUrl(this.shardOf(partition), `p${partition}`);
  }

  mapOutput(shuffleId: number, map: number, taskId: number): string {
    return joinUrl(this.home(map), `shuffle-${shuffleId}-${taskId}`);
  }

  blockCopy(nodeId: number, partition: number, taskId: number): string {
    return joinUrl(this.home(partition), `rdd-${nodeId}-${taskId}`);
  }

  checkpointPart(folder: string, nodeId: number, partition: number, taskId: number): string {
    return joinUrl(folder, `part-${String(partition).padStart(5, "0")}${this.partMark(nodeId)}${taskId}`);
  }

  /** In the name of every checkpoint part of this node, and of no other: several RDDs may share a folder. */
  partMark(nodeId: number): string {
    return `-${this.#contextId}-${nodeId}-`;
  }

  /** For what belongs to no partition: code, broadcasts, uploaded inputs, large messages. */
  shared(...names: string[]): string {
    return joinUrl(this.#workDir, "shared", this.#contextId, ...names);
  }

  /** The context's folder in the shard that holds this partition's home. */
  shardOf(partition: number): string {
    return joinUrl(this.#workDir, shardName(partition % SHARDS), this.#contextId);
  }
}
