// Finds the changes to captured data that reading the code cannot, such as those that a library makes.
import { types } from "node:util";
import { HibanaError } from "../../core/errors.ts";
import { isObject, typeOfObject } from "../../core/value-kind.ts";
import {
  CHANGE_REASON,
  CHANGE_REMEDY,
  chainOf,
  MEMO_REMEDY,
  PATTERN_REASON,
  PATTERN_REMEDY,
} from "../../plan/shipped-names.ts";
import { type Baseline, baselinesOf, baselinesOfValue, type Captured } from "./captured-objects.ts";
import { areSame, changedFields, LAST_INDEX } from "./contents.ts";
import { MemoKeys } from "./memo-keys.ts";
import type { Revival } from "./revival.ts";
import type { Watch } from "./watch.ts";

const ITERATOR_REASON = "remembers an iterator, whose position would pass from record to record. Store an array.";
const FAILED_ONCE_REASON =
  "threw at its only call, and would give undefined at the others. Make the value on first use: value ??= make().";
const MEMO_REASON = "is a memo whose value was changed after it was stored";

/**
 * Remembers all that one revived graph's objects held, and compares all of it after each task. The objects are neither
 * frozen nor wrapped: code outside strict mode would ignore a failed write, and a proxy would slow every read.
 */
export class ChangeWatch implements Watch {
  readonly #revival: Revival;
  readonly #captured: Baseline[];
  readonly #memoized: Baseline[] = [];
  readonly #broadcasts: Baseline[] = [];
  readonly #memoizedObjects = new WeakSet<object>();
  #found: HibanaError | undefined;
  #failedOnce: HibanaError | undefined;
  readonly memoKeys: MemoKeys;
  holdsFailure = false;
  holdsLibraryObject = false;
  holdsHiddenState = false;
  isWholeMemo = false;

  /** Without `captured`, only the values of memos are watched. */
  constructor(revival: Revival, { captured }: { captured: boolean }) {
    this.#revival = revival;
    this.#captured = captured ? [...baselinesOf(revival)] : [];
    this.memoKeys = new MemoKeys(revival.realm.classes);
  }

  holdsMemos(holder: unknown): boolean {
    const { memoHolders, caches } = this.#revival.realm;
    return memoHolders.has(holder as object) || caches.has(holder as object);
  }

  addMemoized(value: unknown, label: string): void {
    this.holdsHiddenState ||= hidesState(value);
    if (!types.isPromise(value)) {
      this.#watchMemoized(value, label, () => {
        this.holdsLibraryObject = true;
      });
      return;
    }
    value.then(
      (result) => this.#watchMemoized(result, label),
      // The code that awaits the promise deals with its failure.
      () => {
        this.holdsFailure = true;
      },
    );
  }

  noteFailedOnce(label: string): void {
    this.holdsFailure = true;
    this.#failedOnce = new HibanaError("CANNOT_SHIP", `A function uses \`${label}\`, which ${FAILED_ONCE_REASON}`);
  }

  #watchMemoized(object: unknown, label: string, onLibraryObject?: () => void): void {
    if (!isObject(object)) return;
    const root = { object, label, holder: undefined, name: undefined };
    if (typeof Reflect.get(object, "next") === "function" && Symbol.iterator in object) {
      this.#found ??= new HibanaError("CANNOT_SHIP", `A function uses \`${label}\`, which ${ITERATOR_REASON}`);
    }
    for (const baseline of baselinesOfValue(root, this.#revival, this.#memoizedObjects, onLibraryObject)) {
      this.#memoized.push(baseline);
      this.holdsHiddenState ||= baseline.contents.some(hidesState);
      if (baseline.reader === LAST_INDEX) this.#watchPosition(baseline);
    }
  }

  /** A failed match resets a pattern's position, so a comparison after the task could miss that a test began midway. */
  #watchPosition(baseline: Baseline): void {
    const pattern = baseline.captured.object as RegExp;
    const { nodes, caches } = this.#revival.graph;
    if (!(pattern.global || pattern.sticky) || caches.fields.includes("lastIndex")) return;
    // A method of its own takes a pattern off V8's fast path, so only code that calls `test` gets one.
    if (!nodes.some((node) => "code" in node && node.code.source.includes(".test("))) return;
    const test = (text: string): boolean => {
      if (pattern.lastIndex !== 0) this.#found ??= refusalOf(baseline, PATTERN_REASON, PATTERN_REMEDY);
      return RegExp.prototype.test.call(pattern, text);
    };
    Reflect.defineProperty(pattern, "test", { value: test });
  }

  addBroadcast(object: object, label: string): void {
    const root = { object, label, holder: undefined, name: undefined };
    for (const baseline of baselinesOfValue(root, this.#revival, new WeakSet())) this.#broadcasts.push(baseline);
  }

  findChange(): HibanaError | undefined {
    this.#found ??= this.memoKeys.clash ?? this.#failedOnce;
    if (this.#found) return this.#found;
    const captured = this.#captured.find((baseline) => this.#hasChanged(baseline));
    if (captured) return refusalOf(captured, CHANGE_REASON, CHANGE_REMEDY);
    const broadcast = this.#broadcasts.find((baseline) => this.#hasChanged(baseline));
    if (broadcast) return refusalOf(broadcast, "it changes, though a broadcast is read-only", "Change a copy of it.");
    const memoized = this.#memoized.find((baseline) => this.#hasChanged(baseline));
    return memoized && refusalOf(memoized, MEMO_REASON, MEMO_REMEDY);
  }

  #hasChanged(baseline: Baseline): boolean {
    const { captured, reader, contents } = baseline;
    if (this.#isTable(captured)) return false;
    const now = reader.read(captured.object as never);
    if (areSame(contents, now)) return false;
    if (!this.#areOnlyLazyFieldsFilled(baseline, now)) return true;
    baseline.contents = now;
    return false;
  }

  #areOnlyLazyFieldsFilled({ reader, contents }: Baseline, now: readonly unknown[]): boolean {
    const { graph, realm } = this.#revival;
    if (reader.isPrivate) {
      const hasLazyField = [...realm.lazyFieldsOfClasses].some((name) => name.startsWith("#"));
      return hasLazyField && contents.every((was, index) => was == null || Object.is(was, now[index]));
    }
    if (!reader.isNamed) return false;
    return changedFields(contents, now).every(([name, was]) => {
      const isLazy = graph.caches.fields.includes(name as string) || realm.lazyFieldsOfClasses.has(name as string);
      return isLazy && (!was || reader === LAST_INDEX);
    });
  }

  /** A memo's table gains entries. The values inside it have baselines of their own. */
  #isTable({ object, name }: Captured): boolean {
    const { graph, realm } = this.#revival;
    if (realm.caches.has(object)) return true;
    return name !== undefined && (graph.caches.tables.includes(name) || realm.tableFieldsOfClasses.has(name));
  }
}

function refusalOf({ captured, reader }: Baseline, reason: string, remedy: string): HibanaError {
  const labels: string[] = [];
  for (let link: Captured | undefined = captured; link; link = link.holder) labels.push(link.label);
  const chain = chainOf(labels.reverse()) || "its own properties";
  const explanation = reader === LAST_INDEX ? `${PATTERN_REASON}. ${PATTERN_REMEDY}` : `${reason}. ${remedy}`;
  return new HibanaError("CANNOT_SHIP", `A function uses \`${chain}\`, which ${explanation}`);
}

function hidesState(value: unknown): boolean {
  if (!isObject(value)) return false;
  return typeof value === "function" || types.isProxy(value) || typeOfObject(value).kind === "opaque";
}
