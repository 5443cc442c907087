import { isPlatformVariable } from "../plan/environment.ts";

const platformVariables = Object.fromEntries(Object.entries(process.env).filter(([name]) => isPlatformVariable(name)));
let applied: string | undefined;

/** Leaves exactly the platform's variables and the context's own, so both backends show user code the same. */
export function applyEnvironment(env: Readonly<Record<string, string>>, timeZone: string): void {
  const variables = { ...platformVariables, TZ: timeZone, ...env };
  const description = JSON.stringify(variables);
  if (description === applied) return;
  applied = description;
  for (const name of Object.keys(process.env)) {
    if (!Object.hasOwn(variables, name)) delete process.env[name];
  }
  Object.assign(process.env, variables);
}
