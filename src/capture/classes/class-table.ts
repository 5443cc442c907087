import type { ClassCodec } from "../../core/class-registry.ts";
import { revealPrivateFields } from "../../core/private-fields.ts";
import { isObject } from "../../core/value-kind.ts";
import type { Ref } from "../../plan/shipped-graph.ts";
import { blankInstance, type Constructor, findCodec } from "../../plan/shipped-instance.ts";
import type { ShippedValue } from "../../plan/shipped-value.ts";
import { digest } from "../graph/fingerprint.ts";
import { dataAt } from "../runtime/built-ins.ts";
import type { Closure } from "../runtime/closure.ts";
import { nameOf } from "../runtime/members.ts";
import { textOf } from "../syntax/function-facts.ts";
import { PrivateAccess } from "./private-access.ts";

/** A class as it was when it was first shipped. Workers keep it so for the life of the context. */
export interface ClassSnapshot {
  /** The hash covers the class's code, its statics and what its methods capture. */
  readonly stateHash: string;
  readonly value: ShippedValue;
  /** The objects that it holds, and their nodes in its graph. */
  readonly heldObjects: WeakMap<object, Ref>;
}

export interface UserClass {
  readonly id: string;
  readonly type: Constructor;
  readonly codec: ClassCodec;
  readonly privateAccess: PrivateAccess | undefined;
  snapshot?: ClassSnapshot;
}

/** The user's classes that a context has met. */
export class ClassTable {
  readonly #byType = new Map<object, UserClass>();
  readonly #byId = new Map<string, UserClass>();
  readonly #byMemberName = new Map<string, UserClass[]>();

  /** Whether the function is written with `class`, or is plainly a constructor. */
  isClass({ fn, facts }: Closure): boolean {
    const prototype = dataAt(fn, "prototype");
    if (facts.isClass || this.#byType.has(fn)) return true;
    if (!isObject(prototype) || facts.node.type !== "FunctionExpression" || facts.node.generator) return false;
    const isExtended = Reflect.ownKeys(prototype).some((key) => key !== "constructor");
    const setsFields = facts.thisUses.some(({ kind, path }) => kind === "write" && path.length === 1);
    return isExtended || Object.getPrototypeOf(prototype) !== Object.prototype || setsFields;
  }

  admit(type: object): UserClass {
    return this.#byType.get(type) ?? this.#add(type as Constructor);
  }

  byId(id: string): UserClass | undefined {
    return this.#byId.get(id);
  }

  resolve(id: string, name: string): ClassCodec | undefined {
    return (
      this.#byId.get(id)?.codec ??
      findCodec(
        [...this.#byId.values()].map(({ codec }) => codec),
        name,
      )
    );
  }

  /** The classes that have a method or accessor of this name. */
  withMember(name: string): readonly UserClass[] {
    return this.#byMemberName.get(name) ?? [];
  }

  /** Whether instances of any of the classes have or inherit a method or accessor of this name. */
  anyHas(name: string): boolean {
    return [...this.#byId.values()].some(({ codec }) => name in codec.prototype);
  }

  #add(type: Constructor): UserClass {
    const name = nameOf(type);
    const stem = `${name}@${digest(textOf(type)).slice(0, 8)}`;
    // Twins, such as a class factory makes, are told apart by the order in which they are met.
    let id = stem;
    for (let twin = 2; this.#byId.has(id); twin++) id = `${stem}.${twin}`;

    const { prototype } = type;
    const privateAccess = PrivateAccess.of(type);
    const create = privateAccess ? () => privateAccess.create() : blankInstance(type);
    const codec: ClassCodec = { id, name, prototype, create, privateFields: privateAccess };
    revealPrivateFields(codec);

    const userClass = { id, type, codec, privateAccess };
    this.#byType.set(type, userClass);
    this.#byId.set(id, userClass);
    for (const member of Object.getOwnPropertyNames(prototype)) {
      if (member !== "constructor") this.#byMemberName.set(member, [...this.withMember(member), userClass]);
    }
    return userClass;
  }
}
