import { isPlatformVariable } from "../plan/environment.ts";
import type { Invocation } from "../plan/invocation.ts";
import { PATCHABLE } from "../plan/patchable.ts";

/** What code can change for the whole process: its variables, its globals and the members of built-ins. */
export interface Surroundings {
  readonly variables: Readonly<NodeJS.ProcessEnv>;
  readonly members: ReadonlyMap<object, ReadonlyMap<PropertyKey, PropertyDescriptor>>;
}

/** Passed over, because merely looking at some of Node's own globals loads a large module. */
const HIDDEN_GLOBALS = new Set(Object.getOwnPropertyNames(globalThis));
for (const name of Object.keys(globalThis)) HIDDEN_GLOBALS.delete(name);

export function currentSurroundings(): Surroundings {
  const members = new Map([globalThis, ...PATCHABLE].map((holder) => [holder, membersOf(holder)]));
  return { variables: { ...process.env }, members };
}

/** Exactly the platform's variables and the context's own, so both backends show user code the same. */
export function firstSurroundings({ context, env }: Invocation, original: Surroundings): Surroundings {
  const platformVariables = Object.entries(original.variables).filter(([name]) => isPlatformVariable(name));
  return { ...original, variables: { ...Object.fromEntries(platformVariables), TZ: context.timeZone, ...env } };
}

/** Touches only what differs. A member that was made unconfigurable stays. */
export function restoreSurroundings({ variables, members }: Surroundings): void {
  for (const [holder, wanted] of members) {
    const present = membersOf(holder);
    for (const key of present.keys()) if (!wanted.has(key)) Reflect.deleteProperty(holder, key);
    for (const [key, member] of wanted) {
      if (!isSame(member, present.get(key))) Reflect.defineProperty(holder, key, member);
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
