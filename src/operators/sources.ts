import { MB } from "../core/units.ts";
import type { FileScan } from "../plan/file-scan.ts";
import type { ExternalInput } from "../plan/identity.ts";
import type { LogicalNode } from "../plan/logical-node.ts";
import type { ShippedValue } from "../plan/shipped-value.ts";
import type { PartitionData } from "../plan/task.ts";
import type { PlanBuilder } from "./plan-builder.ts";

const BYTES_PER_NUMBER = 16;
/** Nothing is known of what a custom source reads, so it is taken to be large. */
const CUSTOM_PARTITION_BYTES = 64 * MB;

type Items = PartitionData & { kind: "items" };

/** `slices` holds each partition's records, encoded. */
export function items(builder: PlanBuilder, slices: readonly Uint8Array[]): LogicalNode {
  return builder.node({
    operation: { kind: "source", type: "items" },
    data: slices.map((bytes) => ({ kind: "items", bytes })),
    size: { partitions: slices.length, estimatedBytes: slices.reduce((sum, bytes) => sum + bytes.length, 0) },
  });
}

export function range(builder: PlanBuilder, start: number, end: number, step: number, partitions: number): LogicalNode {
  const steps = Math.max(0, Math.ceil((end - start) / step));
  // With a fractional step, rounding can make room for one more number, which is then the end itself.
  const reachesEnd = steps > 0 && (start + (steps - 1) * step - end) * Math.sign(step) >= 0;
  const count = steps - Number(reachesEnd);
  const size = { partitions, estimatedBytes: count * BYTES_PER_NUMBER };
  return builder.node({ operation: { kind: "source", type: "range", start, step, count }, size });
}

/** `data` holds each partition's description, encoded. */
export function custom(
  builder: PlanBuilder,
  read: ShippedValue,
  data: readonly Items[],
  maxTasks?: number,
): LogicalNode {
  const size = { partitions: data.length, estimatedBytes: data.length * CUSTOM_PARTITION_BYTES };
  return builder.node({ operation: { kind: "source", type: "custom", read, maxTasks }, data, size });
}

export function files(
  builder: PlanBuilder,
  input: ExternalInput & { readonly scan: FileScan },
  classes?: ShippedValue,
): LogicalNode {
  return builder.node({
    operation: { kind: "source", type: "files", scan: input.scan, classes },
    externalInput: input,
  });
}

export function checkpointFile(builder: PlanBuilder, path: string, classes?: ShippedValue): LogicalNode {
  const operation = { kind: "source", type: "checkpoint", classes } as const;
  return builder.node({ operation, externalInput: { paths: [path] } });
}
