import type { ClassNode, FunctionNode } from "../../plan/shipped-graph.ts";
import type { Constructor } from "../../plan/shipped-instance.ts";
import type { Revival } from "./revival.ts";
import { defineMembers } from "./revive-object.ts";

export function reviveFunction(node: FunctionNode, revival: Revival): object {
  const thisValue = node.thisValue === undefined ? undefined : revival.get(node.thisValue);
  const wrapper = revival.realm.compile(node.code).call(thisValue, undefined, revival.onMemoized);
  const yielded = wrapper.next().value as object;
  const fn = node.isMethod ? onlyMember(yielded) : yielded;
  Object.defineProperty(fn, "name", { value: node.name });

  revival.realm.fillLater(() => {
    bind(wrapper, revival.all(node.bindings));
    defineMembers(fn, node, revival);
  });
  return fn;
}

export function reviveClass(id: string, node: ClassNode, revival: Revival): Constructor {
  const { realm } = revival;
  const parent = node.parent === undefined ? undefined : revival.get(node.parent);
  const hooks = realm.classes.hooksFor(parent, revival.all(node.computedKeys));
  const wrapper = realm.compile(node.code).call(undefined, hooks, revival.onMemoized);
  const type = wrapper.next().value as Constructor;
  Object.defineProperty(type, "name", { value: node.name });
  if (node.prototypeParent !== undefined) {
    Object.setPrototypeOf(type.prototype, revival.get(node.prototypeParent) as object | null);
    if (parent) Object.setPrototypeOf(type, parent);
  }
  realm.classes.add(id, node, type, hooks);

  realm.fillLater(() => {
    bind(wrapper, revival.all(node.bindings));
    hooks.statics?.write(type, revival.all(node.privateStatics.values));
    defineMembers(type, node, revival);
    defineMembers(type.prototype, node.prototypeMembers, revival);
  });
  return type;
}

function bind(wrapper: Generator<unknown, void, unknown[]>, values: unknown[]): void {
  wrapper.next();
  wrapper.next(values);
}

function onlyMember(literal: object): object {
  const member = Object.getOwnPropertyDescriptor(literal, Reflect.ownKeys(literal)[0]);
  return member?.value ?? member?.get ?? member?.set;
}
