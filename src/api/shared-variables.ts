import { exactCopyOf } from "../capture/exact-copy.ts";
import { cloneValue, decodeValue, encodeValue } from "../codec/value.ts";
import { watchingTies } from "../core/date-order.ts";
import { HibanaError } from "../core/errors.ts";
import { hasFineDates } from "../core/precise-date.ts";
import { SHARED_HANDLE, type SharedHandle } from "../core/shared-handle.ts";
import { AttachmentSource } from "../driver/attachments.ts";
import type { Shipping } from "../driver/shipping.ts";
import { addAmounts, kindOf } from "../plan/accumulation.ts";
import type { MethodCall } from "./method-call.ts";

/** A read-only value that is stored once, and fetched once by each worker. */
export interface Broadcast<T> {
  readonly value: T;
}

/** A total that workers add to and the driver reads. Each partition's work counts once, however often it runs. */
export interface Accumulator<T> {
  add(amount: T): void;
  /** On the driver only. */
  readonly value: T;
}

/** A value that each worker makes for itself, on first use. */
export interface PerWorker<T> {
  readonly value: T;
}

let nextId = 0;

function handleOf(kind: SharedHandle["kind"]): { readonly [SHARED_HANDLE]: SharedHandle; readonly id: number } {
  const id = nextId++;
  return { [SHARED_HANDLE]: { kind, id }, id };
}

export function broadcast<T>({ driver }: MethodCall, value: T): Broadcast<T> {
  const { classes } = driver.shipping;
  const bytes = encodeValue(value, classes);
  const source = new AttachmentSource(bytes, driver.backend, driver.scratch);
  // The driver reads a copy too, so that it sees what workers see.
  let decoded: { readonly value: T } | undefined;
  const handle = {
    ...handleOf("broadcast"),
    get value(): T {
      decoded ??= { value: decodeValue(bytes, classes) as T };
      return decoded.value;
    },
  };
  driver.shipping.register(handle, {
    variable: { kind: "broadcast", id: handle.id, value: source.attachment },
    source,
  });
  return handle;
}

export function accumulator<T>(call: MethodCall, zero: T, merge?: (a: T, b: T) => T): Accumulator<T> {
  const { classes, accumulators } = call.driver.shipping;
  const mergeAmounts = (merge ? mergeOnDriver(merge, call.driver.shipping) : addAmounts) as (a: T, b: unknown) => T;
  if (merge) call.shipSyncFunction(merge);
  const shippedMerge = merge && call.ship({ merge, kind: kindOf(zero) });
  if (!merge) addAmounts(zero, zero);
  let total = cloneValue(zero, classes);
  const credit = (amount: unknown): void => {
    total = mergeAmounts(total, amount);
  };
  const handle = {
    ...handleOf("accumulator"),
    // A copy, since `merge` may keep the amount and change it later.
    add: (amount: T): void => credit(cloneValue(amount, classes)),
    get value(): T {
      return accumulators.partialAmounts(handle.id).reduce<T>(mergeAmounts, cloneValue(total, classes));
    },
  };
  call.driver.shipping.register(handle, {
    variable: { kind: "accumulator", id: handle.id, merge: shippedMerge },
    account: { counted: new Set(), credit },
  });
  return handle;
}

/** The user's own function runs for as long as it can, since only that has their source map and breakpoints. */
function mergeOnDriver<T>(merge: (a: T, b: T) => T, shipping: Shipping): (a: T, b: T) => T {
  const watched = refusingFalseTies(merge);
  let exact: { readonly merge: typeof merge; readonly members: readonly string[] } | undefined;
  return (total, amount) => {
    if (!hasFineDates()) return merge(total, amount);
    exact ??= exactCopyOf(merge) ?? { merge: watched, members: [] };
    // Any amount may bring a new class.
    const mayRunClassCode = exact.members.some((name) => shipping.isClassMember(name));
    return (mayRunClassCode ? watched : exact.merge)(total, amount);
  };
}

function refusingFalseTies<T>(merge: (a: T, b: T) => T): (a: T, b: T) => T {
  return (total, amount) => {
    const { value, hasFalseTie } = watchingTies(() => merge(total, amount));
    if (!hasFalseTie) return value;
    throw new HibanaError(
      "BAD_VALUE",
      "On the driver, an accumulator's merge used two dates that are too close for a number to tell apart. " +
        "Use PreciseDate.epochNanoseconds(date) in it instead.",
    );
  };
}

/** On the driver the value is made on first use too, and `onDriverUse` is given what disposes of it. */
export function perWorker<T>(
  call: MethodCall,
  create: () => T,
  dispose: ((value: Awaited<T>) => unknown) | undefined,
  onDriverUse: (disposal: () => Promise<unknown>) => void,
): PerWorker<T> {
  const shipped = { create: call.shipFunction(create), dispose: dispose && call.shipFunction(dispose) };
  let made: { readonly value: T } | undefined;
  const handle = {
    ...handleOf("perWorker"),
    get value(): T {
      if (made) return made.value;
      const value = create();
      made = { value };
      // What could not be made needs no disposal, and its user has had the error.
      if (dispose) onDriverUse(() => Promise.resolve(value).then(dispose, () => {}));
      return value;
    },
  };
  call.driver.shipping.register(handle, { variable: { kind: "perWorker", id: handle.id, ...shipped } });
  call.driver.dispatcher.workersHoldState = true;
  return handle;
}
