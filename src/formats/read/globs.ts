import { expand } from "brace-expansion";
import { HibanaError } from "../../core/errors.ts";
import type { Limiter } from "../../storage/in-parallel.ts";
import type { FolderListing, ObjectInfo } from "../../storage/object-store.ts";
import { baseName, isS3Url, joinUrl, namesBelow, parentUrl } from "../../storage/urls.ts";
import { HALF_COPIED, isHiddenFile, isPartitionFolder } from "../folder-names.ts";
import type { Lister } from "./folder-cache.ts";

const WILDCARD = /[*?[]/;
const MOST_ALTERNATIVES = 10_000;
/** One request lists 1,000 files of a tree. So more folders than this are listed one by one only to skip most others. */
const FEW_FOLDERS = 16;

type NameTest = (name: string) => boolean;
/** One level of a pattern. */
type Step = "**" | NameStep;

interface NameStep {
  readonly pattern: string;
  readonly prefix: string;
  readonly isLiteral: boolean;
  readonly matches: NameTest;
}

export function isGlob(path: string): boolean {
  return WILDCARD.test(path) || path.includes("{");
}

/** Whether a pattern such as `_*.csv` or `*.crdownload` asks for the hidden name that it matches. */
function spellsOut({ pattern, prefix, isLiteral }: NameStep, name: string): boolean {
  if (isLiteral) return true;
  if (HALF_COPIED.test(name)) return pattern.endsWith(name.slice(name.lastIndexOf(".")));
  return /^[_.~]/.test(prefix);
}

export function isHiddenFolder(name: string): boolean {
  return name.startsWith(".") || (name.startsWith("_") && !isPartitionFolder(name));
}

/** The deepest folder of a pattern that holds no wildcard. */
export function globBase(pattern: string): string {
  let base = pattern;
  while (WILDCARD.test(base) && base !== parentUrl(base)) base = parentUrl(base);
  return base;
}

/** Each alternative is listed by itself, so `{2025,2026}` lists two prefixes and not all the years. */
export function expandBraces(pattern: string): string[] {
  // In a path a backslash is a separator or part of a name, and never an escape.
  const patterns = expand(pattern.replaceAll("\\", "\\\\"), { max: MOST_ALTERNATIVES + 1, maxLength: Infinity });
  if (patterns.length > MOST_ALTERNATIVES) {
    throw new HibanaError(
      "TOO_LARGE",
      `${pattern} has over ${MOST_ALTERNATIVES} alternatives. Use * in place of some.`,
    );
  }
  return [...new Set(patterns)];
}

async function compileStep(name: string): Promise<Step> {
  if (name === "**") return name;
  const wildcard = name.search(WILDCARD);
  if (wildcard < 0) return { pattern: name, prefix: name, isLiteral: true, matches: (other) => other === name };
  const { default: picomatch } = await import("picomatch");
  // Left alone, picomatch would give these characters their meanings in a regular expression.
  const escaped = name.replace(/[()|+"{}$\\]/g, "\\$&");
  const regex = picomatch.makeRe(escaped, {
    dot: true,
    posix: true,
    nonegate: true,
    noextglob: true,
    fastpaths: false,
    flags: "s",
  });
  return {
    pattern: name,
    prefix: name.slice(0, wildcard),
    isLiteral: false,
    matches: (other) => other === name || regex.test(other),
  };
}

/** Whether the steps lead to the file with these names, or to a folder above it, past nothing hidden. */
function leadsTo(steps: readonly Step[], names: readonly string[]): boolean {
  let reached = new Set([0]);
  for (const [depth, name] of names.entries()) {
    const isHidden = depth === names.length - 1 ? isHiddenFile(name) : isHiddenFolder(name);
    const next = new Set<number>();
    for (const index of reached) {
      const step = steps[index];
      if (step === "**") reached.add(index + 1);
      if (step === "**" || step === undefined) {
        if (!isHidden) next.add(index);
      } else if (step.matches(name) && (!isHidden || spellsOut(step, name))) next.add(index + 1);
    }
    reached = next;
  }
  return reached.has(steps.length) || (reached.has(steps.length - 1) && steps.at(-1) === "**");
}

/** What a pattern reaches. */
export interface GlobMatches {
  readonly files: ObjectInfo[];
  /** Folders that were listed to any depth, hidden entries too, perhaps without the folders that are ruled out. */
  readonly trees: { readonly folder: string; readonly objects: ObjectInfo[]; readonly isMatch: boolean }[];
  /** Folders of which one level was listed in full. */
  readonly levels: { readonly folder: string; readonly listing: FolderListing }[];
  /** Some folder was left unlisted, because it is ruled out. */
  hasRuledOut: boolean;
}

/**
 * Walks a path or a pattern without braces level by level, listing only the prefixes that can match. It may
 * leave out folders that are ruled out. To judge that, it asks for some levels twice, so give it a `FolderCache`.
 */
export async function walk(
  store: Lister,
  base: string,
  names: readonly string[],
  limit: Limiter,
  isRuledOut?: (folder: string) => boolean,
): Promise<GlobMatches> {
  const found: GlobMatches = { files: [], trees: [], levels: [], hasRuledOut: false };
  const isKept = (folder: string): boolean => isHiddenFolder(baseName(folder)) || !isRuledOut?.(folder);
  const keptOf = (folders: readonly string[]): string[] => {
    const kept = folders.filter(isKept);
    found.hasRuledOut ||= kept.length < folders.length;
    return kept;
  };

  /** Judges the deeper levels by one branch, which costs one request a level. */
  const isWorthPruning = async (folder: string): Promise<boolean> => {
    const { folders } = await limit(() => store.listLevel(folder));
    const kept = folders.filter(isKept);
    const ruledOut = folders.length - kept.length;
    if (ruledOut > 0 && kept.length <= Math.max(FEW_FOLDERS, ruledOut)) return true;
    const branch = kept.find((inner) => isPartitionFolder(baseName(inner)));
    return branch !== undefined && isWorthPruning(branch);
  };

  const listTree = async (folder: string): Promise<ObjectInfo[]> => {
    if (!isRuledOut || !(await isWorthPruning(folder))) return limit(() => store.list(folder));
    const { objects, folders } = await limit(() => store.listLevel(folder));
    return objects.concat((await Promise.all(keptOf(folders).map(listTree))).flat());
  };

  const visitTree = async (folder: string, steps: readonly Step[]): Promise<void> => {
    const objects = await listTree(folder);
    found.trees.push({ folder, objects, isMatch: steps.length === 0 });
    for (const object of objects) {
      if (leadsTo(steps, namesBelow(folder, object.url))) found.files.push(object);
    }
  };

  const visit = async (url: string, steps: readonly Step[]): Promise<void> => {
    const [step, ...rest] = steps;
    if (step === "**") return visitTree(url, steps);
    if (step === undefined) {
      const file = await limit(() => store.stat(url));
      if (!file) return visitTree(url, []);
      // Some tools mark a folder on S3 with an empty object of the same name.
      if (file.bytes === 0 && isS3Url(url)) await visitTree(url, []);
      if (!found.trees.some(({ folder, objects }) => folder === url && objects.length > 0)) found.files.push(file);
    } else if (step.isLiteral) {
      await visit(joinUrl(url, step.prefix), rest);
    } else {
      const { objects, folders } = await limit(() => store.listLevel(url, step.prefix));
      if (step.prefix === "") found.levels.push({ folder: url, listing: { objects, folders } });
      for (const object of objects) {
        if (leadsTo(steps, [baseName(object.url)])) found.files.push(object);
      }
      const inner = folders.filter((folder) => {
        const name = baseName(folder);
        return step.matches(name) && (!isHiddenFolder(name) || spellsOut(step, name));
      });
      await Promise.all(keptOf(inner).map((folder) => (rest.length > 0 ? visit(folder, rest) : visitTree(folder, []))));
    }
  };

  await visit(base, await Promise.all(names.map(compileStep)));
  return found;
}
