import { types } from "node:util";
import { describeType, typeOfPrototype } from "../../core/value-kind.ts";
import { ValueMap } from "../../core/value-map.ts";
import type {
  GraphNode,
  Members,
  ObjectBase,
  ObjectNode,
  PrivateValues,
  Property,
  Ref,
} from "../../plan/shipped-graph.ts";
import { HIBANA_EXPORTS } from "../../plan/shipped-instance.ts";
import { Refusal, step, type Trail, USE_PER_WORKER } from "../refusal.ts";
import { builtInName, dataAt } from "../runtime/built-ins.ts";
import { ownerOf } from "../runtime/closure.ts";
import { ownProperty } from "../runtime/members.ts";
import type { GraphBuilder } from "./graph-builder.ts";

const HIBANA_CLASSES = new Set<unknown>(Object.values(HIBANA_EXPORTS));
const VALUE_MAP_METHODS = new Set(Reflect.ownKeys(new ValueMap()));

export function encodeObject(builder: GraphBuilder, object: object, trail: Trail): GraphNode {
  const type = constructorOfPrototype(object);
  if (type) {
    if (ownerOf(type) === "user") builder.shipment.classes.admit(type);
    return { kind: "member", of: builder.ref(type, trail), key: "prototype" };
  }
  const prototype: object | null = Object.getPrototypeOf(object);
  if (prototype === Buffer.prototype) return { kind: "buffer", bytes: new Uint8Array(object as Buffer) };

  const base = baseOf(object);
  if (!base || !isUsersChain(prototype)) throw refusalOf(object, trail);
  const isUsual = base === "object" && prototype === Object.prototype;
  return {
    kind: "object",
    base,
    seed: seedOf(object, base),
    prototype: isUsual ? undefined : builder.ref(prototype, trail),
    entries: entriesOf(object)?.map((item) => builder.ref(item, { parent: trail, label: "[…]", value: item })),
    privateFields: privateFieldsOf(builder, object, trail),
    ...encodeMembers(builder, object, trail, (key) => isBuiltInState(base, key)),
  };
}

export function encodeMembers(
  builder: GraphBuilder,
  object: object,
  trail: Trail,
  isLeftOut: (key: string | symbol, descriptor: PropertyDescriptor) => boolean,
): Members {
  const properties: Property[] = [];
  const isInstance =
    typeof object === "function" || typeOfPrototype(Object.getPrototypeOf(object) ?? Object.prototype).isInstance;
  for (const key of Reflect.ownKeys(object)) {
    const isStack = key === "stack" && types.isNativeError(object);
    // Newer versions of V8 keep a stack behind a native getter.
    const stack = isStack ? { value: object.stack, writable: true, configurable: true } : undefined;
    const descriptor = stack ?? (ownProperty(object, key) as PropertyDescriptor);
    if (!isLeftOut(key, descriptor)) properties.push(encodeProperty(builder, key, descriptor, trail, isInstance));
  }
  return { properties, isExtensible: Object.isExtensible(object) };
}

export function encodeProperty(
  builder: GraphBuilder,
  key: string | symbol,
  descriptor: PropertyDescriptor,
  trail: Trail,
  isInClass = false,
): Property {
  const { value, get, set, writable, enumerable = false, configurable = false } = descriptor;
  const ref = (member: unknown): Ref => {
    const inner = step(trail, key, member);
    return isInClass ? builder.refInClass(member, inner) : builder.ref(member, inner);
  };
  const content =
    "value" in descriptor ? { value: ref(value), writable } : { get: get && ref(get), set: set && ref(set) };
  return { key: typeof key === "string" ? key : builder.ref(key, trail), enumerable, configurable, ...content };
}

/** The class whose prototype this object is. */
export function constructorOfPrototype(object: object): object | undefined {
  const type = dataAt(object, "constructor");
  return typeof type === "function" && dataAt(type, "prototype") === object ? type : undefined;
}

/** Whether no library's class, which may keep state out of sight, is among these prototypes. */
export function isUsersChain(prototype: object | null): boolean {
  for (let link = prototype; link && link !== Object.prototype; link = Object.getPrototypeOf(link)) {
    if (types.isProxy(link)) return false;
    const type = constructorOfPrototype(link);
    if (!typeOfPrototype(link).isInstance || type === URLSearchParams) return typeOfPrototype(link).kind !== "opaque";
    if (type && (builtInName(type) || (ownerOf(type) !== "user" && !HIBANA_CLASSES.has(type)))) return false;
  }
  return true;
}

function baseOf(object: object): ObjectBase | undefined {
  if (Array.isArray(object)) return "array";
  if (types.isMap(object)) return object instanceof ValueMap ? "valueMap" : "map";
  if (types.isSet(object)) return "set";
  if (types.isNativeError(object)) return "error";
  if (types.isDate(object) || types.isRegExp(object)) return "cloned";
  if (object instanceof URL) return "url";
  if (object instanceof URLSearchParams) return "searchParams";
  return ArrayBuffer.isView(object) || types.isAnyArrayBuffer(object) ? undefined : "object";
}

function seedOf(object: object, base: ObjectBase): unknown {
  if (base === "array") return (object as unknown[]).length;
  if (base === "url") return URL.prototype.toString.call(object);
  if (base === "searchParams") return URLSearchParams.prototype.toString.call(object);
  if (types.isDate(object)) return new Date(Date.prototype.getTime.call(object));
  return types.isRegExp(object) ? new RegExp(object) : undefined;
}

function entriesOf(object: object): unknown[] | undefined {
  if (types.isMap(object)) return [...Map.prototype.entries.call(object)].flat();
  return types.isSet(object) ? [...Set.prototype.values.call(object)] : undefined;
}

function isBuiltInState(base: ObjectBase, key: string | symbol): boolean {
  if (base === "valueMap") return VALUE_MAP_METHODS.has(key);
  return (base === "url" || base === "searchParams") && typeof key === "symbol";
}

function privateFieldsOf(builder: GraphBuilder, object: object, trail: Trail): ObjectNode["privateFields"] {
  const prototype = Object.getPrototypeOf(object);
  const type = prototype && prototype !== Object.prototype ? constructorOfPrototype(prototype) : undefined;
  if (!type || ownerOf(type) !== "user") return undefined;
  const { id, privateAccess } = builder.shipment.classes.admit(type);
  if (!privateAccess) return undefined;
  return { classId: id, ...encodePrivateValues(builder, privateAccess.inspect(object), trail) };
}

export function encodePrivateValues(builder: GraphBuilder, fields: [string, unknown][], trail: Trail): PrivateValues {
  return {
    names: fields.map(([name]) => name),
    values: fields.map(([name, value]) => builder.refInClass(value, step(trail, name, value))),
  };
}

function refusalOf(object: object, trail: Trail): Refusal {
  const reason = `is ${describeType(object)}`;
  if (types.isPromise(object)) return new Refusal(trail, reason, "Await it on the driver, and capture the result.");
  if (types.isWeakMap(object) || types.isWeakSet(object) || object instanceof WeakRef) {
    const remedy = "Use a Map or a Set. If a compiler made it from #fields, set its target to ES2022 or later.";
    return new Refusal(trail, `${reason}, whose contents cannot be read`, remedy);
  }
  if (typeof Reflect.get(object, "next") === "function" && Symbol.iterator in object) {
    return new Refusal(trail, "is an iterator", "Spread it into an array first.");
  }
  const isLive = object instanceof process.getBuiltinModule("node:stream").Stream || ArrayBuffer.isView(object);
  return new Refusal(trail, `${reason}, whose state cannot be copied`, USE_PER_WORKER, !isLive);
}
