import { Shipper } from "../capture/shipper.ts";
import type { ClassRegistry } from "../core/class-registry.ts";
import { HibanaError, hasCode } from "../core/errors.ts";
import { digestOf } from "../plan/identity.ts";
import type { SharedVariable } from "../plan/invocation.ts";
import { shippedIn } from "../plan/operation.ts";
import type { ShippedClass, ShippedValue } from "../plan/shipped-value.ts";
import { type Account, AccumulatorLedger } from "./accumulator-ledger.ts";
import type { AttachmentSource } from "./attachments.ts";

/** The driver's side of a shared variable. */
export interface VariableRecord {
  readonly variable: SharedVariable;
  /** Where a broadcast's value comes from. */
  readonly source?: AttachmentSource;
  /** An accumulator's account. */
  readonly account?: Account;
}

/** All that one context has made ready to travel: functions, the user's classes and shared variables. */
export class Shipping {
  /** Notes each class that it is asked about, since workers will meet its instances. */
  readonly classes: ClassRegistry;
  readonly accumulators: AccumulatorLedger;
  readonly #shipper: Shipper;
  readonly #classIds = new Set<string>();
  readonly #variables = new Map<number, WeakRef<VariableRecord>>();
  readonly #dropped = new FinalizationRegistry<number>((id) => this.#variables.delete(id));
  /** A variable lives as long as its handle, or any function that captured it. */
  readonly #keptAlive = new WeakMap<object, readonly VariableRecord[]>();

  constructor(env: Readonly<Record<string, string>>) {
    this.#shipper = new Shipper({ env });
    const known = this.#shipper.classes;
    this.classes = {
      resolve: (id, name) => known.resolve(id, name),
      codecOf: (prototype) => {
        const codec = known.codecOf(prototype);
        if (codec) this.#classIds.add(codec.id);
        return codec;
      },
    };
    this.accumulators = new AccumulatorLedger(this.classes, (id) => this.#variables.get(id)?.deref()?.account);
  }

  /** Whether a value that has travelled may have a method or accessor of the user's by this name. */
  isClassMember(name: string): boolean {
    return this.#shipper.isClassMember(name);
  }

  ship(value: unknown, operator: string): ShippedValue {
    const captured = this.#shipper.ship(value, operator);
    for (const id of captured.classIds) this.#classIds.add(id);
    if (captured.handles.length === 0) return captured;
    const records = this.variablesOf(captured);
    // What a function does depends on what its variables hold, too.
    const contents = records.map(({ variable, source }) => source?.attachment.id ?? shippedIn(variable));
    const shipped = { ...captured, hash: digestOf([captured.hash, contents]) };
    this.#keptAlive.set(shipped, records);
    return shipped;
  }

  isUnchanged(value: unknown, earlier: ShippedValue): boolean {
    try {
      return this.ship(value, "a comparison").hash === earlier.hash;
    } catch (error) {
      if (hasCode(error, "CANNOT_SHIP")) return false;
      throw error;
    }
  }

  register(handle: object, record: VariableRecord): void {
    this.#keptAlive.set(handle, [record]);
    this.#variables.set(record.variable.id, new WeakRef(record));
    this.#dropped.register(record, record.variable.id);
  }

  variablesOf({ handles }: ShippedValue): VariableRecord[] {
    return handles.map(({ kind, id }) => {
      const record = this.#variables.get(id)?.deref();
      if (record) return record;
      throw new HibanaError("CANNOT_SHIP", `A function uses a ${kind} of another context. Make one with this context.`);
    });
  }

  shippedClasses(): ShippedClass[] {
    return this.#shipper.shippedClasses(this.#classIds);
  }

  mapStack(stack: string): string {
    return this.#shipper.mapStack(stack);
  }
}
