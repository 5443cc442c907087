import { ValueMap } from "../../core/value-map.ts";
import type { Members, ObjectNode, Property } from "../../plan/shipped-graph.ts";
import { withoutOwnProperties } from "../../plan/shipped-instance.ts";
import type { Revival } from "./revival.ts";

export function reviveObject(node: ObjectNode, revival: Revival): object {
  const prototype = node.prototype === undefined ? undefined : (revival.get(node.prototype) as object | null);
  const codec = node.privateFields && revival.realm.classes.resolve(node.privateFields.classId, "");
  const object = codec ? codec.create() : emptyObject(node, prototype);
  if (prototype !== undefined) Object.setPrototypeOf(object, prototype);

  revival.realm.fillLater(() => {
    if (node.entries) addEntries(object, node, revival);
    if (node.privateFields) codec?.privateFields?.write(object, revival.all(node.privateFields.values));
    defineMembers(object, node, revival);
  });
  return object;
}

export function defineMembers(target: object, members: Members, revival: Revival): void {
  for (const property of members.properties) defineProperty(target, property, revival);
  if (!members.isExtensible) Object.preventExtensions(target);
}

export function defineProperty(target: object, property: Property, revival: Revival): void {
  const { key, value, get, set, ...flags } = property;
  const descriptor: PropertyDescriptor = flags;
  if (value !== undefined) descriptor.value = revival.get(value);
  if (get !== undefined) descriptor.get = revival.get(get) as () => unknown;
  if (set !== undefined) descriptor.set = revival.get(set) as (value: unknown) => void;
  Object.defineProperty(target, revival.key(key), descriptor);
}

function emptyObject({ base, seed }: ObjectNode, prototype: object | null | undefined): object {
  switch (base) {
    case "object":
      return prototype === undefined ? {} : Object.create(prototype);
    case "array":
      return new Array(seed as number);
    case "map":
      return new Map();
    case "valueMap":
      return new ValueMap();
    case "set":
      return new Set();
    case "error":
      return withoutOwnProperties(new Error());
    case "url":
      return new URL(seed as string);
    case "searchParams":
      return new URLSearchParams(seed as string);
    case "cloned":
      return seed as object;
  }
}

/** Through the base's own methods: a subclass's `set` has already had its say on the driver. */
function addEntries(collection: object, node: ObjectNode, revival: Revival): void {
  const entries = revival.all(node.entries ?? []);
  if (node.base === "set") {
    for (const item of entries) Set.prototype.add.call(collection, item);
    return;
  }
  const addPairs = (set: (key: unknown, value: unknown) => unknown): void => {
    for (let i = 0; i < entries.length; i += 2) set.call(collection, entries[i], entries[i + 1]);
  };
  // A ValueMap hashes what is inside its keys, so they must be filled first.
  if (node.base === "valueMap") revival.realm.fillLast(() => addPairs(ValueMap.prototype.set));
  else addPairs(Map.prototype.set);
}
