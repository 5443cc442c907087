// Packages as a package manager left them on the disk. A package is known by its real folder, its root.
import { existsSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { basename, dirname, extname, join, sep } from "node:path";

type Dependencies = Readonly<Record<string, string>>;

export interface Manifest {
  readonly name?: string;
  readonly version?: string;
  readonly type?: string;
  readonly exports?: unknown;
  /** The settings of an addon that is written in Rust. */
  readonly napi?: unknown;
  readonly workspaces?: unknown;
  readonly scripts?: Readonly<Record<string, string>>;
  readonly dependencies?: Dependencies;
  readonly optionalDependencies?: Dependencies;
  readonly peerDependencies?: Dependencies;
  readonly peerDependenciesMeta?: Readonly<Record<string, { readonly optional?: boolean }>>;
  readonly os?: string | readonly string[];
  readonly cpu?: string | readonly string[];
  readonly libc?: string | readonly string[];
}

export interface Dependency {
  readonly name: string;
  /** Where Node finds it. That is a link to its root under pnpm, and in a workspace. */
  readonly foundAt: string;
  readonly root: string;
  readonly isOptional: boolean;
}

export interface InstalledPackage {
  readonly root: string;
  readonly manifest: Manifest;
  readonly dependencies: readonly Dependency[];
}

/** By root, the names of the packages that a package's code was seen to import. */
export type SeenImports = ReadonlyMap<string, ReadonlySet<string>>;

const IN_NODE_MODULES = /^.*[\\/]node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+/;

/** A linked package is a folder that someone works in, so it may hold more than the package. */
export function isLinked(root: string): boolean {
  return !IN_NODE_MODULES.test(root);
}

/** A linked package counts as the program's own code, unless it has an addon, which no function can take along. */
export function isWorkspaceCode(root: string): boolean {
  const isSignOfAddon = (name: string): boolean =>
    name.endsWith(".node") || name === "binding.gyp" || name === "prebuilds";
  return isLinked(root) && !readdirSync(root).some(isSignOfAddon) && manifestAt(root).napi === undefined;
}

export function rootOf(file: string): string | undefined {
  const isRoot = (folder: string): boolean => manifestAt(folder).name !== undefined;
  const [folder] = IN_NODE_MODULES.exec(file) ?? [];
  if (!folder) return foldersUpFrom(dirname(file)).find(isRoot);
  // Some packages keep copies of others deep in their own folders, as in `dist/node_modules`.
  const holder = folder.slice(0, folder.lastIndexOf(`${sep}node_modules${sep}`));
  const [outer] = IN_NODE_MODULES.exec(holder) ?? [];
  return outer && outer !== holder && existsSync(join(outer, "package.json")) ? rootOf(holder) : folder;
}

/** A generated package, such as Prisma's client, may have no manifest. */
export function manifestAt(folder: string): Manifest {
  const path = join(folder, "package.json");
  return existsSync(path) ? JSON.parse(readFileSync(path, "utf8").replace(/^\uFEFF/, "")) : {};
}

export function nameOf({ name = "a package", version }: Manifest): string {
  return version ? `${name}@${version}` : name;
}

export function isEsModule(file: string): boolean {
  if (extname(file) !== ".js") return extname(file) === ".mjs";
  const scope = foldersUpFrom(dirname(file)).find((folder) => existsSync(join(folder, "package.json")));
  return scope !== undefined && manifestAt(scope).type === "module";
}

/** Where Node finds this package from this folder. */
export function lookUp(name: string, from: string): string | undefined {
  const parents = foldersUpFrom(from).filter((folder) => basename(folder) !== "node_modules");
  return parents.map((folder) => join(folder, "node_modules", name)).find(existsSync);
}

/** These packages and all that they depend on, by root. */
export function withDependencies(roots: Iterable<string>, seen: SeenImports): Map<string, InstalledPackage> {
  const packages = new Map<string, InstalledPackage>();
  const wanted = new Set(roots);
  for (const root of wanted) {
    const manifest = manifestAt(root);
    const dependencies = dependenciesOf(root, manifest, seen.get(root) ?? []);
    packages.set(root, { root, manifest, dependencies });
    for (const dependency of dependencies) wanted.add(dependency.root);
  }
  return packages;
}

/** What is not installed is left out. The package does without it on the driver too. */
function dependenciesOf(root: string, manifest: Manifest, seen: Iterable<string>): Dependency[] {
  const { dependencies = {}, optionalDependencies = {}, peerDependencies = {}, peerDependenciesMeta = {} } = manifest;
  const declared = Object.keys({
    ...dependencies,
    ...optionalDependencies,
    ...peerDependencies,
    ...peerDependenciesMeta,
  });
  return [...new Set([...declared, ...seen])].sort().flatMap((name) => {
    const foundAt = isPackageName(name) && name !== "hibana" && lookUp(name, root);
    if (!foundAt) return [];
    const isOptionalPeer = !(name in dependencies) && peerDependenciesMeta[name]?.optional === true;
    return { name, foundAt, root: realpathSync(foundAt), isOptional: name in optionalDependencies || isOptionalPeer };
  });
}

export function packageNameOf(specifier: string): string {
  return specifier.split("/", specifier.startsWith("@") ? 2 : 1).join("/");
}

/** A name becomes part of a path, so it must not lead out of `node_modules`. */
export function isPackageName(name: string): boolean {
  return /^(@[\w.~-]+\/)?\.?[\w~-][\w.~-]*$/.test(name);
}

export function foldersUpFrom(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...foldersUpFrom(dirname(folder))];
}
