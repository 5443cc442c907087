import type { ClassCodec, ClassRegistry } from "../../core/class-registry.ts";
import { partialRecordCodec, partialRecordCodecOf } from "../../core/partial-record.ts";
import { revealPrivateFields } from "../../core/private-fields.ts";
import type { ClassHooks, ClassNode, PrivateFields } from "../../plan/shipped-graph.ts";
import {
  blankInstance,
  type Constructor,
  findCodec,
  joinPrivateFields,
  PLACEHOLDER_ARGUMENTS,
  withoutOwnProperties,
} from "../../plan/shipped-instance.ts";

interface Ancestry {
  /** These are the `#fields` of the class and of those that it extends, base first. */
  readonly privateLevels: readonly PrivateFields[];
  readonly blankArguments: readonly unknown[];
}

/** The user's classes in one realm. */
export class WorkerClasses implements ClassRegistry {
  readonly #byId = new Map<string, ClassCodec>();
  readonly #byPrototype = new Map<object, ClassCodec>();
  readonly #ancestries = new Map<unknown, Ancestry>();
  readonly #statics = new Map<object, PrivateFields | undefined>();
  readonly #mode = { isBlank: false };

  codecOf(prototype: object): ClassCodec | undefined {
    return this.#byPrototype.get(prototype) ?? partialRecordCodecOf(prototype);
  }

  resolve(id: string, name: string): ClassCodec | undefined {
    return this.#byId.get(id) ?? partialRecordCodec(id) ?? findCodec(this.#byId.values(), name);
  }

  staticsOf(type: object): PrivateFields | undefined {
    return this.#statics.get(type);
  }

  hooksFor(parent: unknown, keys: readonly unknown[]): ClassHooks {
    return { parent, keys, mode: this.#mode, parentArguments: this.#ancestries.get(parent)?.blankArguments ?? [] };
  }

  add(id: string, node: ClassNode, type: Constructor, hooks: ClassHooks): void {
    const inherited = this.#ancestries.get(hooks.parent)?.privateLevels ?? [];
    const privateLevels = hooks.fields ? [...inherited, hooks.fields] : inherited;
    const blankArguments = node.hasConstructor ? PLACEHOLDER_ARGUMENTS : hooks.parentArguments;
    this.#ancestries.set(type, { privateLevels, blankArguments });
    this.#statics.set(type, hooks.statics);

    const { prototype } = type;
    const hasPrivate = privateLevels.length > 0;
    const codec: ClassCodec = {
      id,
      name: node.name,
      prototype,
      create: hasPrivate ? () => this.#constructBlank(type, blankArguments) : blankInstance(type),
      privateFields: hasPrivate ? joinPrivateFields(privateLevels) : undefined,
    };
    revealPrivateFields(codec);
    this.#byId.set(id, codec);
    this.#byPrototype.set(prototype, codec);
  }

  #constructBlank(type: Constructor, args: readonly unknown[]): object {
    this.#mode.isBlank = true;
    try {
      return withoutOwnProperties(new type(...args));
    } finally {
      this.#mode.isBlank = false;
    }
  }
}
