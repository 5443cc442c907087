// In a bundled driver, packages share one script with the user's code. esbuild's comments or a source map tell them apart.
import type { Script } from "../runtime/scripts.ts";
import { mappedSources, sourcePlace } from "../runtime/source-maps.ts";

const FILE_COMMENT = /^\/\/ (\S+\.[cm]?[jt]sx?(?:on)?)$/gm;
const PACKAGE_NAME = /^.*node_modules[\\/]((?:@[^\\/]+[\\/])?[^\\/]+)/;

type PackageAt = (offset: number) => string | undefined;

const byScript = new WeakMap<Script, PackageAt | undefined>();

export function hasInlinedPackages(script: Script): boolean {
  return finderOf(script) !== undefined;
}

/** The package that the code at this offset came from. Nothing for the user's own code. */
export function inlinedPackageAt(script: Script, offset: number): string | undefined {
  return finderOf(script)?.(offset);
}

function finderOf(script: Script): PackageAt | undefined {
  if (script.owner !== "user") return undefined;
  if (!byScript.has(script)) byScript.set(script, fromComments(script) ?? fromSourceMap(script));
  return byScript.get(script);
}

function fromComments({ source }: Script): PackageAt | undefined {
  const files = Array.from(source.matchAll(FILE_COMMENT), (match) => ({
    start: match.index,
    name: packageOf(match[1]),
  }));
  if (!files.some(({ name }) => name)) return undefined;
  return (offset) => files.findLast(({ start }) => start <= offset)?.name;
}

function fromSourceMap(script: Script): PackageAt | undefined {
  if (!mappedSources(script).some(packageOf)) return undefined;
  return (offset) => packageOf(sourcePlace(script, script.positionOf(offset), true).file);
}

function packageOf(file: string): string | undefined {
  return PACKAGE_NAME.exec(file)?.[1].replace("\\", "/");
}
