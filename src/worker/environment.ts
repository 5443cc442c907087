import { isPlatformVariable } from "../plan/environment.ts";
import type { Invocation } from "../plan/invocation.ts";

const platformVariables = Object.fromEntries(Object.entries(process.env).filter(([name]) => isPlatformVariable(name)));
let appliedFor: string | undefined;

/** Leaves exactly the platform's variables and the context's own, so both backends show user code the same. */
export function applyEnvironment({ context, env }: Invocation): void {
  if (context.id === appliedFor) return;
  appliedFor = context.id;
  const variables = { ...platformVariables, TZ: context.timeZone, ...env };
  for (const name of Object.keys(process.env)) {
    if (!Object.hasOwn(variables, name)) delete process.env[name];
  }
  Object.assign(process.env, variables);
}
