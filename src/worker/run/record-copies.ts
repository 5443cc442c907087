import { cloneValue } from "../../codec/value.ts";
import type { Batch, Batches, Pair } from "../../core/batches.ts";
import type { ClassRegistry } from "../../core/class-registry.ts";
import { estimateBytes } from "../../core/size-estimate.ts";
import type { JoinSide } from "../../plan/operation.ts";
import type { TaskRun } from "./task-run.ts";

// A value that an operator hands out more than once is copied, so that a function may change the record it is given.

/** Copying more for every match would make a join with a large value quadratic, so such a value is shared. */
const MAX_COPIED_VALUES = 256;
const MAX_COPIED_BYTES = 8 * 1024;

const TOO_LARGE = Symbol("too large");

let valuesLeft = 0;

/** A deep copy; or the value itself, if it is large. */
function copyIfSmall(value: unknown, classes: ClassRegistry): unknown {
  if (typeof value !== "object" || value === null) return value;
  valuesLeft = MAX_COPIED_VALUES;
  const copy = copyWithinLimit(value, classes);
  return copy === TOO_LARGE ? value : copy;
}

/** Arrays and plain objects are copied here, as the codec takes many times as long over one small value. */
function copyWithinLimit(value: object, classes: ClassRegistry): unknown {
  const prototype = Object.getPrototypeOf(value);
  if (prototype === Array.prototype) return copyArray(value as unknown[], classes);
  if (prototype === Object.prototype) return copyFields(value as Record<string, unknown>, classes);
  if (prototype === Date.prototype) return new Date(value as Date);
  return estimateBytes(value) > MAX_COPIED_BYTES ? TOO_LARGE : cloneValue(value, classes);
}

function copyArray(array: readonly unknown[], classes: ClassRegistry): unknown {
  valuesLeft -= array.length + 1;
  if (valuesLeft < 0) return TOO_LARGE;
  const copy = array.slice();
  for (let index = 0; index < copy.length; index++) {
    const element = copy[index];
    if (typeof element !== "object" || element === null) continue;
    copy[index] = copyWithinLimit(element, classes);
    if (copy[index] === TOO_LARGE) return TOO_LARGE;
  }
  return copy;
}

function copyFields(object: Record<string, unknown>, classes: ClassRegistry): unknown {
  const copy = { ...object };
  for (const name in copy) {
    if (--valuesLeft < 0) return TOO_LARGE;
    const field = copy[name];
    if (typeof field !== "object" || field === null) continue;
    copy[name] = copyWithinLimit(field, classes);
    if (copy[name] === TOO_LARGE) return TOO_LARGE;
  }
  return copy;
}

/** For an operator that gives a record's repeats one after another. The last of a batch may be repeated in the next. */
export async function* copyRepeats(input: Batches, { classes }: TaskRun): AsyncGenerator<Batch> {
  for await (const batch of input) {
    const last = batch.length - 1;
    for (let index = 0; index <= last; index++) {
      if (index === last || batch[index] === batch[index + 1]) batch[index] = copyIfSmall(batch[index], classes);
    }
    yield batch;
  }
}

export async function* copyLefts(pairs: Batches, { classes }: TaskRun): AsyncGenerator<Batch> {
  for await (const batch of pairs) {
    for (const pair of batch as Pair[]) pair[0] = copyIfSmall(pair[0], classes);
    yield batch;
  }
}

/** A held value may match again at any time; a streamed one, and its key, only in the records that follow it. */
export async function* copyMatches(joined: Batches, build: JoinSide, run: TaskRun): AsyncGenerator<Batch> {
  const held = build === "left" ? 0 : 1;
  for await (const batch of joined) {
    // A join that has spilled may hold either side.
    copyMatchesIn(batch as Match[], held, run.spill.spilledBytes > 0, run.classes);
    yield batch;
  }
}

type Match = [key: unknown, values: Pair];

function copyMatchesIn(matches: readonly Match[], held: number, copiesAll: boolean, classes: ClassRegistry): void {
  const streamed = 1 - held;
  for (let index = 0; index < matches.length; index++) {
    const match = matches[index];
    const next = copiesAll || index + 1 === matches.length ? match : matches[index + 1];
    const [key, heldValue, streamedValue] = [match[0], match[1].at(held), match[1].at(streamed)];
    if (typeof key === "object" && key === next[0]) match[0] = copyIfSmall(key, classes);
    if (typeof heldValue === "object") match[1][held] = copyIfSmall(heldValue, classes);
    if (typeof streamedValue === "object" && streamedValue === next[1].at(streamed)) {
      match[1][streamed] = copyIfSmall(streamedValue, classes);
    }
  }
}
