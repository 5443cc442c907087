/** Marks the driver objects that a user function may capture and that a worker replaces with its own. */
export const SHARED_HANDLE: unique symbol = Symbol.for("hibana.sharedHandle");

/** Marks a context or an RDD. Its value says which, for the refusal. */
export const DRIVER_ONLY: unique symbol = Symbol.for("hibana.driverOnly");

export interface SharedHandle {
  readonly kind: "broadcast" | "accumulator" | "perWorker";
  /** The id is unique in the driver's process. */
  readonly id: number;
}
