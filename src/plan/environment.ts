/** The last four are what the system's own programs and TLS need. */
const PLATFORM_VARIABLES = ["PATH", "HOME", "TMPDIR", "LD_LIBRARY_PATH", "NODE_EXTRA_CA_CERTS", "SystemRoot", "TEMP"];
const PROXY_VARIABLES = ["HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"];

/** Whether a worker keeps this variable from the process that started it. */
export function isPlatformVariable(name: string): boolean {
  return name.startsWith("AWS_") || PLATFORM_VARIABLES.includes(name) || PROXY_VARIABLES.includes(name);
}

/** These describe the machine, the terminal or the tool that started the driver. A worker rightly has its own, or none. */
const OF_THE_MACHINE = [
  /^(_|PWD|OLDPWD|SHELL|SHLVL|USER|USERNAME|LOGNAME|HOSTNAME|TZ|TMP|LANG|LANGUAGE|DISPLAY|OS|OSTYPE)$/,
  /^(APPDATA|LOCALAPPDATA|USERPROFILE|HOMEDRIVE|HOMEPATH|PATHEXT|COMSPEC|WINDIR|(HTTP|ALL)_PROXY)$/i,
  /^(LC|XDG|SSH|WSL|LD|DYLD|UV|SSL_CERT|OPENSSL|LAMBDA|_X_AMZN)_/,
  /^(TERM|COLORTERM|(NO|FORCE)_COLOR|COLUMNS|LINES|TMUX|WT_SESSION|VSCODE_|DEBUG)/,
  /^(NODE$|NODE_(?!CONFIG)|npm_|NVM_|YARN_|PNPM_|INIT_CWD$|TSX_|HIBANA_)/,
  /^(ELECTRON_|WATCH_REPORT_DEPENDENCIES$|LIBC$|ARM_VERSION$)/,
  /^(VITEST|JEST_|(TEST|MODE|DEV|PROD|SSR)$)/,
  /^(CI|CI_NAME|GITHUB_ACTIONS|GITLAB_CI|CIRCLECI|TRAVIS|BUILDKITE|TEAMCITY_VERSION|TF_BUILD)$/,
];

/** The names of the driver's variables that code on a worker would miss. `given` are those of the `env` option. */
export function withheldVariables(given: readonly string[]): string[] {
  const isOfTheMachine = (name: string): boolean =>
    isPlatformVariable(name) || OF_THE_MACHINE.some((pattern) => pattern.test(name));
  return Object.keys(process.env).filter((name) => !given.includes(name) && !isOfTheMachine(name));
}

/** Packages choose their behaviour by `NODE_ENV`, and it is no secret, so workers get it unless the option names it. */
export function variablesForWorkers(option: Readonly<Record<string, string | undefined>>): Record<string, string> {
  const entries = Object.entries({ NODE_ENV: process.env.NODE_ENV, ...option });
  return Object.fromEntries(entries.filter((entry): entry is [string, string] => entry[1] !== undefined));
}

export function envRemedy(name: string): string {
  return `Pass it on with createContext({ env: { ${name}: process.env.${name} } })`;
}

/** Lambda's default locale, and Node's when no variable names one. */
const WORKER_LOCALE = "en-US";

let driverLocale: string | undefined;

/** The driver's locale, unless workers have the same without being told. */
export function localeToShip(): string | undefined {
  driverLocale ??= new Intl.DateTimeFormat().resolvedOptions().locale;
  return driverLocale === WORKER_LOCALE ? undefined : driverLocale;
}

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
