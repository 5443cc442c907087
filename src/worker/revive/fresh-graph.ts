import { Deserializer } from "node:v8";
import type { GraphNode, ShippedGraph } from "../../plan/shipped-graph.ts";

/** Below this, copying parsed data in JavaScript beats starting V8's deserializer again. A zero is revived for each key. */
const SMALL_PAYLOAD_BYTES = 4096;

type Copy = () => unknown;

const makers = new WeakMap<Uint8Array, () => ShippedGraph>();

/** The payload's graph. No other call gives the same objects of the user's data. */
export function freshGraph(payload: Uint8Array): ShippedGraph {
  let make = makers.get(payload);
  if (!make) {
    make = (payload.length < SMALL_PAYLOAD_BYTES && graphCopier(parse(payload))) || (() => parse(payload));
    makers.set(payload, make);
  }
  return make();
}

function parse(payload: Uint8Array): ShippedGraph {
  const reader = new Deserializer(payload);
  reader.readHeader();
  return reader.readValue();
}

function graphCopier(graph: ShippedGraph): (() => ShippedGraph) | undefined {
  const seen = new Set<object>();
  const copiers: (() => GraphNode)[] = [];
  for (const node of graph.nodes) {
    if (node.kind === "buffer" || node.kind === "rebuilt" || (node.kind === "object" && node.base === "cloned"))
      return undefined;
    const copy = node.kind === "data" ? copierOf(node.value, seen) : undefined;
    if (node.kind === "data" && !copy) return undefined;
    copiers.push(copy ? () => ({ kind: "data", value: copy() }) : () => node);
  }
  return () => ({ ...graph, nodes: copiers.map((copy) => copy()) });
}

/** A copier exists only for a tree of arrays, objects and empty collections, in which nothing occurs twice. */
function copierOf(value: unknown, seen: Set<object>): Copy | undefined {
  if (typeof value !== "object" || value === null) return () => value;
  if (seen.has(value)) return undefined;
  seen.add(value);
  if (value instanceof Map) return value.size === 0 ? () => new Map() : undefined;
  if (value instanceof Set) return value.size === 0 ? () => new Set() : undefined;

  const entries = Object.entries(value);
  const isDense =
    Array.isArray(value) && entries.length === value.length && entries.every(([key], index) => key === String(index));
  if (!isDense && Object.getPrototypeOf(value) !== Object.prototype) return undefined;
  // The deserializer boxes each number. Weights and the like are read for every record, so they are unboxed.
  if (isDense && value.every((item) => typeof item === "number")) {
    const numbers = Array.from(value.values());
    return () => numbers.slice();
  }
  const inner: [string, Copy][] = [];
  for (const [key, item] of entries) {
    const copy = copierOf(item, seen);
    if (!copy) return undefined;
    if (typeof item === "object" && item !== null) inner.push([key, copy]);
  }
  return () => {
    const copied = (isDense ? value.slice() : { ...value }) as Record<string, unknown>;
    for (const [key, copy] of inner) copied[key] = copy();
    return copied;
  };
}
