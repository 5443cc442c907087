import { AsyncLocalStorage } from "node:async_hooks";
import { isPlatformVariable, PATCHABLE } from "../plan/environment.ts";
import type { Invocation } from "../plan/invocation.ts";

/** What code can change for the whole process: its variables, its globals and the members of built-ins. */
interface ProcessState {
  readonly variables: Readonly<NodeJS.ProcessEnv>;
  readonly members: ReadonlyMap<object, ReadonlyMap<PropertyKey, PropertyDescriptor>>;
}

/** These globals are passed over, because merely looking at some of Node's own globals loads a large module. */
const HIDDEN_GLOBALS = new Set(Object.getOwnPropertyNames(globalThis));
for (const name of Object.keys(globalThis)) HIDDEN_GLOBALS.delete(name);

function currentState(): ProcessState {
  const members = new Map([globalThis, ...PATCHABLE].map((holder) => [holder, membersOf(holder)]));
  return { variables: { ...process.env }, members };
}

/** A context starts with only the platform's variables and the context's own, so both backends show user code the same. */
function initialState({ context, env }: Invocation, original: ProcessState): ProcessState {
  const platformVariables = Object.entries(original.variables).filter(([name]) => isPlatformVariable(name));
  return { ...original, variables: { ...Object.fromEntries(platformVariables), TZ: context.timeZone, ...env } };
}

/** Touches only what differs. A member that was made unconfigurable stays. */
function restoreState({ variables, members }: ProcessState): void {
  for (const [holder, wanted] of members) {
    const current = membersOf(holder);
    for (const key of current.keys()) if (!wanted.has(key)) Reflect.deleteProperty(holder, key);
    for (const [key, member] of wanted) {
      if (!isSame(member, current.get(key))) Reflect.defineProperty(holder, key, member);
    }
  }
  for (const name of Object.keys(process.env)) {
    if (!Object.hasOwn(variables, name)) delete process.env[name];
  }
  for (const [name, value] of Object.entries(variables)) {
    if (process.env[name] !== value) process.env[name] = value;
  }
}

function membersOf(holder: object): Map<PropertyKey, PropertyDescriptor> {
  const keys =
    holder === globalThis
      ? Object.getOwnPropertyNames(holder).filter((name) => !HIDDEN_GLOBALS.has(name))
      : Reflect.ownKeys(holder);
  return new Map(keys.map((key) => [key, Object.getOwnPropertyDescriptor(holder, key) as PropertyDescriptor]));
}

function isSame(a: PropertyDescriptor, b: PropertyDescriptor | undefined): boolean {
  return b !== undefined && Object.is(a.value, b.value) && a.get === b.get && a.set === b.set;
}

/** Switches one process between contexts. Each finds it as it left it, and a new one finds it untouched. */
export class ContextSwitcher {
  readonly #original = currentState();
  readonly #savedStates = new Map<string, ProcessState>();
  /** Tracks whose code is running. Before Node 24 that slows every promise, so a process with one context does without. */
  readonly #owner?: AsyncLocalStorage<string>;
  #current?: string;

  constructor(isShared: boolean) {
    this.#owner = isShared ? new AsyncLocalStorage() : undefined;
  }

  get current(): string | undefined {
    return this.#current;
  }

  /** Whether the caller is a timer, socket or promise that another context left behind. */
  get isStrayCode(): boolean {
    const owner = this.#owner?.getStore();
    return owner !== undefined && owner !== this.#current;
  }

  register(invocation: Invocation): void {
    const { id } = invocation.context;
    if (id !== this.#current && !this.#savedStates.has(id))
      this.#savedStates.set(id, initialState(invocation, this.#original));
  }

  /** Runs the context's code in its own state, which stays until another context runs. */
  runAs<T>(contextId: string, run: () => T): T {
    this.#switchTo(contextId);
    return this.#owner ? this.#owner.run(contextId, run) : run();
  }

  /** Gives the process its original state back. */
  resetProcessState(): void {
    this.#switchTo(undefined);
  }

  forget(contextId: string): void {
    if (contextId === this.#current) this.resetProcessState();
    this.#savedStates.delete(contextId);
  }

  #switchTo(contextId: string | undefined): void {
    if (contextId === this.#current) return;
    if (this.#current !== undefined) this.#savedStates.set(this.#current, currentState());
    restoreState((contextId !== undefined && this.#savedStates.get(contextId)) || this.#original);
    this.#current = contextId;
  }
}
