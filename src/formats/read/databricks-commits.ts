// Databricks writes parts in plain sight, after a `_started_<id>` beside them. Its `_committed_<id>` then lists the parts
// that count and the files that they replace. The others stay in the folder until a VACUUM.
import { readIfPresent } from "../../storage/read-if-present.ts";
import { joinUrl } from "../../storage/urls.ts";
import type { Lister } from "./folder-cache.ts";

/** Why Databricks does not count a file as data. */
export type Uncommitted = "unfinished" | "abandoned" | "replaced";

/** Judges a file of one folder by its name. */
export type CommitTest = (name: string) => Uncommitted | undefined;

export interface Commit {
  readonly added: ReadonlySet<unknown>;
  readonly removed: readonly unknown[];
}

/** The commits that earlier listings read, by folder and job. A job commits once, so a stream need not read one again. */
export type KnownCommits = Map<string, ReadonlyMap<string, Commit | undefined>>;

const STARTED = "_started_";
const COMMITTED = "_committed_";
const JOB_ID = /-tid-([a-z\d]+)-/;

/** `markers` are the names in the folder that begin with an underscore. */
export async function readCommits(
  store: Pick<Lister, "read">,
  folder: string,
  markers: readonly string[],
  known?: KnownCommits,
): Promise<CommitTest> {
  const idsOf = (prefix: string): string[] =>
    markers.filter((name) => name.startsWith(prefix)).map((name) => name.slice(prefix.length));
  const read = async (id: string): Promise<[string, Commit | undefined]> => [
    id,
    known?.get(folder)?.get(id) ?? commitOf(await readIfPresent(store, joinUrl(folder, COMMITTED + id))),
  ];
  const commits = new Map(await Promise.all(idsOf(COMMITTED).map(read)));
  if (commits.size > 0) known?.set(folder, commits);
  else known?.delete(folder);
  const started = new Set(idsOf(STARTED));
  const removed = new Set([...commits.values()].flatMap((commit) => commit?.removed ?? []));
  return (name) => {
    if (removed.has(name)) return "replaced";
    const id = JOB_ID.exec(name)?.[1];
    if (id === undefined) return undefined;
    const commit = commits.get(id);
    if (commit) return commit.added.has(name) ? undefined : "abandoned";
    return started.has(id) ? "unfinished" : undefined;
  };
}

/** A marker that was cut short commits nothing. */
function commitOf(bytes: Buffer | undefined): Commit | undefined {
  try {
    const { added, removed } = JSON.parse(String(bytes));
    return Array.isArray(added) ? { added: new Set(added), removed: Array.isArray(removed) ? removed : [] } : undefined;
  } catch {
    return undefined;
  }
}
