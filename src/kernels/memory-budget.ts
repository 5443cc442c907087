import { getHeapStatistics } from "node:v8";

/** At 20 bytes or more a record, this keeps every array below V8's largest, which kills the process when passed. */
const LARGEST_LEASE_BYTES = 1.5 * 1024 ** 3;

/** One kernel's part of a budget. */
export interface MemoryLease {
  /** What the kernel holds now. The kernel keeps it up to date. */
  usedBytes: number;
  /** The most that the kernel may hold, given what the others hold now. */
  allowanceBytes(): number;
  /** Safe to repeat. */
  release(): void;
}

/**
 * The memory of one task, shared by the kernels that are live in its pipeline. A kernel may take whatever the others
 * leave, but each of N kernels is always allowed 1/2N of the whole, so none starves behind an earlier one.
 */
export class MemoryBudget {
  readonly limitBytes: number;
  /** A group cannot be split, so it may pass the limit, up to this size. */
  readonly largestGroupBytes: number;
  readonly #leases = new Set<MemoryLease>();

  constructor(limitBytes: number, largestGroupBytes: number = Math.max(limitBytes, halfOfHeapBytes())) {
    this.limitBytes = limitBytes;
    this.largestGroupBytes = Math.min(largestGroupBytes, LARGEST_LEASE_BYTES);
  }

  get usedBytes(): number {
    let total = 0;
    for (const lease of this.#leases) total += lease.usedBytes;
    return total;
  }

  lease(): MemoryLease {
    const lease: MemoryLease = {
      usedBytes: 0,
      allowanceBytes: () => this.#allowanceOf(lease),
      release: () => void this.#leases.delete(lease),
    };
    this.#leases.add(lease);
    return lease;
  }

  #allowanceOf(asker: MemoryLease): number {
    const reservedBytes = this.limitBytes / (2 * this.#leases.size);
    let freeBytes = this.limitBytes;
    for (const lease of this.#leases) {
      if (lease !== asker) freeBytes -= Math.max(lease.usedBytes, reservedBytes);
    }
    return Math.min(Math.max(freeBytes, reservedBytes), LARGEST_LEASE_BYTES);
  }
}

let heapLimitBytes: number | undefined;

function halfOfHeapBytes(): number {
  heapLimitBytes ??= getHeapStatistics().heap_size_limit;
  return heapLimitBytes / 2;
}
