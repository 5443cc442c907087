type WorkerLevel = "MEMORY_ONLY" | "MEMORY_ONLY_SER" | "MEMORY_AND_DISK" | "MEMORY_AND_DISK_SER" | "DISK_ONLY";

/** Where a persisted partition is kept. `_2` adds a replica in the object store; `EXTERNAL` keeps only that. */
export type StorageLevel = WorkerLevel | `${WorkerLevel}_2` | "EXTERNAL";

/** What a worker does with a persisted partition. */
export interface CachePolicy {
  readonly memory: "objects" | "bytes" | "none";
  readonly disk: boolean;
  /** Partitions with a lower priority are evicted first. */
  readonly priority: number;
}

export interface Persistence {
  readonly level: StorageLevel;
  readonly cachePolicy?: CachePolicy;
  readonly replicated: boolean;
  /** The program did not ask for the replica, so records that cannot be stored get a checksum instead. */
  readonly ifStorable?: boolean;
  /** The partition is kept only if computing it turns out to make async calls. */
  readonly onlyAfterCalls?: boolean;
}

const WORKER_LEVELS: Record<WorkerLevel, Omit<CachePolicy, "priority">> = {
  MEMORY_ONLY: { memory: "objects", disk: false },
  MEMORY_ONLY_SER: { memory: "bytes", disk: false },
  MEMORY_AND_DISK: { memory: "objects", disk: true },
  MEMORY_AND_DISK_SER: { memory: "bytes", disk: true },
  DISK_ONLY: { memory: "none", disk: true },
};

export const STORAGE_LEVELS: readonly StorageLevel[] = [
  ...(Object.keys(WORKER_LEVELS) as WorkerLevel[]).flatMap((level): StorageLevel[] => [level, `${level}_2`]),
  "EXTERNAL",
];

export function persistenceAt(level: StorageLevel, priority = 0): Persistence {
  if (level === "EXTERNAL") return { level, replicated: true };
  const workerLevel = level.replace(/_2$/, "") as WorkerLevel;
  return { level, cachePolicy: { ...WORKER_LEVELS[workerLevel], priority }, replicated: workerLevel !== level };
}

/** One partition as one object: blocks laid end to end. */
export interface StoredCopy {
  readonly url: string;
  readonly bytes: number;
  /** The checksum covers all the object's bytes, so that one object is never taken for another. */
  readonly checksum: number;
}

export type CheckpointState = "initialized" | "marked" | "in-progress" | "checkpointed";

/** What the program asked for with `checkpoint()`. */
export interface CheckpointRequest {
  /** The checkpoint directory at the time of the call. */
  readonly dir: string;
  readonly name?: string;
  readonly version?: string;
}
