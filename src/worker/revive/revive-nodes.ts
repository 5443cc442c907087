// Makes the functions, classes and objects that the nodes of a shipped graph describe.

import { dateHook } from "../../core/date-order.ts";
import { ValueMap } from "../../core/value-map.ts";
import type { ClassNode, FunctionNode, Members, ObjectNode, Property, Ref } from "../../plan/shipped-graph.ts";
import { type Constructor, withoutOwnProperties } from "../../plan/shipped-instance.ts";
import { splitHook } from "../quick-split.ts";
import { spreadHook } from "../quick-spread.ts";
import type { Revival } from "./revival.ts";

/** In the order in which shipped code declares them. */
const SPEED_HOOKS = [splitHook, spreadHook, dateHook];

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
  const current = value === undefined ? undefined : revival.renewing(value);
  if (current) {
    const { enumerable, configurable } = flags;
    Object.defineProperty(target, revival.key(key), { enumerable, configurable, get: current });
    return;
  }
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

/** Entries are added by the base's own methods, because a subclass's `set` has already had its say on the driver. */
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

export function reviveFunction(node: FunctionNode, revival: Revival): object {
  const thisValue = node.thisValue === undefined ? undefined : revival.get(node.thisValue);
  const wrapper = revival.realm.compile(node.code).call(thisValue, undefined, revival.memoHook, ...SPEED_HOOKS);
  const yielded = wrapper.next().value as object;
  const fn = node.isMethod ? onlyMember(yielded) : yielded;
  Object.defineProperty(fn, "name", { value: node.name });

  revival.realm.fillLater(() => {
    bind(wrapper, node, revival);
    defineMembers(fn, node, revival);
  });
  return fn;
}

export function reviveClass(id: string, node: ClassNode, revival: Revival): Constructor {
  const { realm } = revival;
  const parent = node.parent === undefined ? undefined : revival.get(node.parent);
  const hooks = realm.classes.hooksFor(parent, revival.all(node.computedKeys));
  const wrapper = realm.compile(node.code).call(undefined, hooks, revival.memoHook, ...SPEED_HOOKS);
  const type = wrapper.next().value as Constructor;
  Object.defineProperty(type, "name", { value: node.name });
  if (node.prototypeParent !== undefined) {
    Object.setPrototypeOf(type.prototype, revival.get(node.prototypeParent) as object | null);
    if (parent) Object.setPrototypeOf(type, parent);
  }
  realm.classes.add(id, node, type, hooks);

  realm.fillLater(() => {
    bind(wrapper, node, revival);
    hooks.statics?.write(type, revival.all(node.privateStatics.values));
    defineMembers(type, node, revival);
    defineMembers(type.prototype, node.prototypeMembers, revival);
  });
  return type;
}

function bind(
  wrapper: Generator<unknown, void, unknown[]>,
  { code, bindings }: FunctionNode | ClassNode,
  revival: Revival,
): void {
  const { names, renewedNames } = code;
  const read = (ref: Ref): unknown => (revival.renewing(ref) ?? (() => revival.get(ref)))();
  wrapper.next();
  wrapper.next(bindings.map((ref, index) => (renewedNames.includes(names[index]) ? read(ref) : revival.get(ref))));
  if (renewedNames.length === 0) return;
  revival.onRenewal(() => wrapper.next(renewedNames.map((name) => read(bindings[names.indexOf(name)]))));
}

function onlyMember(literal: object): object {
  const member = Object.getOwnPropertyDescriptor(literal, Reflect.ownKeys(literal)[0]);
  return member?.value ?? member?.get ?? member?.set;
}
