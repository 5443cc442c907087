import type { Batch, LazyBatch } from "../core/batches.ts";
import { detachString } from "../core/detach-string.ts";

/** V8 copies a shorter substring. A longer one points into its parent, and keeps all of it alive. */
export const SHORTEST_SLICE_CHARS = 13;
const MOST_FIELDS_VISITED = 512;
const MOST_LEVELS_VISITED = 4;

const selfContainedBatches = new WeakSet<Batch | LazyBatch>();
let fieldsLeft = 0;

/** Says that the batch's strings pin little but each other, so whoever keeps all of them need not copy them. */
export function markSelfContained<B extends Batch | LazyBatch>(batch: B): B {
  selfContainedBatches.add(batch);
  return batch;
}

export function isSelfContained(batch: Batch | LazyBatch): boolean {
  return selfContainedBatches.has(batch);
}

/** Gives the same value, holding no more memory than it seems to. Strings inside it are replaced by equal ones. */
export function unpinned(value: unknown): unknown {
  if (typeof value === "string") return value.length < SHORTEST_SLICE_CHARS ? value : detachString(value);
  if (typeof value === "object" && value !== null) {
    fieldsLeft = MOST_FIELDS_VISITED;
    unpinFields(value, MOST_LEVELS_VISITED);
  }
  return value;
}

function unpinFields(holder: object, levelsLeft: number): void {
  if (Array.isArray(holder)) {
    for (let index = 0; index < holder.length && fieldsLeft > 0; index++) {
      unpinField(holder, index, holder[index], levelsLeft);
    }
  } else if (!ArrayBuffer.isView(holder)) {
    for (const name in holder) {
      if (fieldsLeft <= 0) return;
      unpinField(holder, name, (holder as Record<string, unknown>)[name], levelsLeft);
    }
  }
}

function unpinField(holder: object, name: string | number, field: unknown, levelsLeft: number): void {
  fieldsLeft--;
  if (typeof field === "string") {
    // Unlike an assignment, this passes over a frozen field.
    if (field.length >= SHORTEST_SLICE_CHARS) Reflect.set(holder, name, detachString(field));
  } else if (typeof field === "object" && field !== null && levelsLeft > 1) {
    unpinFields(field, levelsLeft - 1);
  }
}
