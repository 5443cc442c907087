import type { Metafile } from "esbuild";

/** The modules of Node's through which code opens connections, files, programs and threads. */
const OPENERS = "fs|fs/promises|net|tls|dgram|http|https|http2|child_process|worker_threads|cluster|sqlite";
const OPENER = new RegExp(`^(node:)?(${OPENERS})$`);
const NAMES_OPENER = new RegExp(`\\(["'](node:)?(${OPENERS})["']\\)`);

/**
 * The bundle's modules that import, however indirectly, one that opens something. `isUnseen` tells the modules that
 * stand for code outside the bundle, which may do so too.
 */
export function resourceHoldersIn({ inputs }: Metafile, isUnseen: (module: string) => boolean): Set<string> {
  const importers = new Map<string, string[]>();
  const holders = new Set<string>();
  for (const [module, { imports }] of Object.entries(inputs)) {
    if (isUnseen(module) || imports.some(({ path, external }) => external && OPENER.test(path))) holders.add(module);
    for (const { path } of imports) if (!importers.get(path)?.push(module)) importers.set(path, [module]);
  }
  for (const holder of holders) for (const importer of importers.get(holder) ?? []) holders.add(importer);
  return holders;
}

/** The same for code that another bundler has written, whose `require` may have any name. */
export function mayLoadOpener(code: string): boolean {
  return NAMES_OPENER.test(code);
}
