import { createHash } from "node:crypto";
import { combineEffects, type Effects, effectsOf, NO_EFFECTS } from "./effects.ts";
import type { FileScan } from "./file-scan.ts";
import { lineageOf } from "./lineage.ts";
import { type Exchange, isShipped, type Operation } from "./operation.ts";
import type { DeclaredPartitioning } from "./partitioning.ts";

/** What determines a node's records. An identity outlives the lineage, so a checkpoint does not change it. */
export interface Identity {
  /** This covers the code, captured values and arguments of the whole lineage. */
  readonly hash: string;
  /** The effects also cover the whole lineage. */
  readonly effects: Effects;
  readonly sources?: SourceTree;
}

/** Input that is known only once the driver has looked: files to scan or, with no `scan`, a checkpoint. */
export interface ExternalInput {
  readonly paths: readonly string[];
  readonly scan?: FileScan;
  /**
   * The input's records have fields, and the context lets the planner read only the fields and rows that are needed.
   */
  readonly mayReadLess?: boolean;
}

/** Nodes share their parents' trees, so a chain of unions does not copy an ever longer list. */
interface SourceTree {
  readonly own?: ExternalInput;
  readonly inputs: readonly SourceTree[];
}

interface Described {
  readonly operation: Operation | Exchange;
  readonly inputs?: readonly { readonly identity: Identity }[];
  readonly partitioning?: DeclaredPartitioning;
  readonly externalInput?: ExternalInput;
  readonly deferred?: unknown;
  readonly data?: unknown;
  readonly size?: { readonly partitions: number };
}

/**
 * `versions` are those of the inputs' checkpoints. A version stands for outside data, so later identities include it.
 */
export function identityOf(node: Described, versions: readonly (string | undefined)[]): Identity {
  const { operation, inputs = [], partitioning, externalInput, data, size } = node;
  const placement = operation.kind === "exchange" ? askedFor(partitioning) : undefined;
  const parents = inputs.map(({ identity }) => identity);
  const hashes = parents.map(({ hash }, index) => hash + (versions[index] ?? ""));
  const paths = externalInput && { paths: externalInput.paths };
  // Nothing here says what a deferred source will hold, so its records never follow from its identity alone.
  const own = node.deferred ? { ...NO_EFFECTS, mayRead: true, cause: "stored state" } : effectsOf(operation);
  return {
    hash: digestOf([operation, placement, paths, data, size?.partitions, hashes]),
    effects: parents.map(({ effects }) => effects).reduce(combineEffects, own),
    sources: externalInput
      ? { own: externalInput, inputs: [] }
      : mergeTrees(parents.flatMap(({ sources }) => sources ?? [])),
  };
}

/** All the files and checkpoints that the records come from, even those behind a checkpoint. */
export function externalInputsOf({ sources }: Identity): ExternalInput[] {
  return sources ? lineageOf(sources).flatMap(({ own }) => own ?? []) : [];
}

/** A hash of plain data that may hold bytes and shipped values. */
export function digestOf(description: unknown): string {
  const hash = createHash("sha256");
  // This is not a replacer for JSON.stringify, which would first turn every Buffer into an array of numbers.
  function abridge(value: unknown): unknown {
    if (typeof value !== "object" || value === null) return value;
    if (value instanceof Uint8Array) {
      hash.update(value);
      return value.length;
    }
    if (Array.isArray(value)) return value.map(abridge);
    if (isShipped(value) && value.payload instanceof Uint8Array) return value.hash;
    return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, abridge(field)]));
  }
  const text = JSON.stringify(abridge(description));
  return hash.update(text).digest("hex");
}

/** A count that the engine chose may or may not be known yet, so it is no part of an identity. */
function askedFor(partitioning: DeclaredPartitioning | undefined): unknown {
  if (partitioning?.kind === "hash") return partitioning.automatic ? "automatic" : partitioning.numPartitions;
  if (partitioning?.kind === "range") return partitioning.asked;
  return partitioning?.kind === "custom" ? partitioning.shipped : undefined;
}

/** A loop that joins with the same RDD again and again adds nothing to its tree. */
function mergeTrees([first, ...others]: readonly SourceTree[]): SourceTree | undefined {
  const added = others.filter((tree) => tree !== first && !first.inputs.includes(tree));
  return added.length === 0 ? first : { inputs: [first, ...added] };
}
