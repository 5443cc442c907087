/** The last four are what the system's own programs and TLS need. */
const PLATFORM_VARIABLES = ["PATH", "HOME", "TMPDIR", "LD_LIBRARY_PATH", "NODE_EXTRA_CA_CERTS", "SystemRoot", "TEMP"];
const PROXY_VARIABLES = ["HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"];

/** Whether a worker keeps this variable from the process that started it. */
export function isPlatformVariable(name: string): boolean {
  return name.startsWith("AWS_") || PLATFORM_VARIABLES.includes(name) || PROXY_VARIABLES.includes(name);
}

/** The default locale of every worker: Lambda's, and Node's when no variable names one. */
export const WORKER_LOCALE = "en-US";

/** The built-in methods that use the default locale, each with the position of its `locales` argument. */
export const LOCALE_METHODS: ReadonlyMap<string, number> = new Map([
  ["toLocaleString", 0],
  ["toLocaleDateString", 0],
  ["toLocaleTimeString", 0],
  ["toLocaleLowerCase", 0],
  ["toLocaleUpperCase", 0],
  ["localeCompare", 1],
]);

/** Programs add methods of their own to these. */
export const PATCHABLE: readonly object[] = [Object, Array, String, Number, BigInt, Date, Map, Set, RegExp, Promise]
  .flatMap((type): object[] => [type, type.prototype])
  .concat([Math, JSON]);
