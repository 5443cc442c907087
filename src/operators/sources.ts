import { MB } from "../core/units.ts";
import type { FileScan } from "../plan/file-scan.ts";
import { type Origin, type PlanNode, planNode } from "../plan/plan-node.ts";
import type { ShippedValue } from "../plan/shipped-value.ts";
import type { PartitionData } from "../plan/task.ts";

const BYTES_PER_NUMBER = 16;
/** Nothing is known of what a custom source reads, so it is taken to be large. */
const CUSTOM_PARTITION_BYTES = 64 * MB;

type Items = PartitionData & { kind: "items" };

/** `slices` holds each partition's records, encoded. */
export function items(origin: Origin, slices: readonly Uint8Array[]): PlanNode {
  return planNode({
    origin,
    operation: { kind: "source", type: "items" },
    data: slices.map((bytes) => ({ kind: "items", bytes })),
    size: { partitions: slices.length, estimatedBytes: slices.reduce((sum, bytes) => sum + bytes.length, 0) },
  });
}

export function range(origin: Origin, start: number, end: number, step: number, partitions: number): PlanNode {
  const steps = Math.max(0, Math.ceil((end - start) / step));
  // With a fractional step, rounding can make room for one more number, which is then the end itself.
  const reachesEnd = steps > 0 && (start + (steps - 1) * step - end) * Math.sign(step) >= 0;
  const count = steps - Number(reachesEnd);
  const size = { partitions, estimatedBytes: count * BYTES_PER_NUMBER };
  return planNode({ origin, operation: { kind: "source", type: "range", start, step, count }, size });
}

/** `data` holds each partition's description, encoded. */
export function custom(origin: Origin, read: ShippedValue, data: readonly Items[]): PlanNode {
  const size = { partitions: data.length, estimatedBytes: data.length * CUSTOM_PARTITION_BYTES };
  return planNode({ origin, operation: { kind: "source", type: "custom", read }, data, size });
}

export function files(origin: Origin, paths: readonly string[], scan: FileScan, classes?: ShippedValue): PlanNode {
  return planNode({ origin, operation: { kind: "source", type: "files", scan, classes }, externalInput: { paths } });
}

export function checkpointFile(origin: Origin, path: string, classes?: ShippedValue): PlanNode {
  const operation = { kind: "source", type: "checkpoint", classes } as const;
  return planNode({ origin, operation, externalInput: { paths: [path] } });
}
