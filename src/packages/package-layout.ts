// Works out which files a function needs in order to run some installed packages, and where they go.
import { mkdtemp, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join, relative, sep } from "node:path";
import { HibanaError } from "../core/errors.ts";
import { MB } from "../core/units.ts";
import { type NodeRuntime, PACKAGE_DISK_SHARE, type PackageLink } from "../plan/package-files.ts";
import { diskBytesOf } from "./archive.ts";
import { editScripts, type ScriptEdit } from "./edit-scripts.ts";
import { fetchBinaries } from "./fetch-binaries.ts";
import { foldersUpFrom, type InstalledPackage, type Manifest, nameOf } from "./installed-package.ts";
import { listFiles, type PackageFile } from "./list-files.ts";
import { isAddon, isProgram, runsOn } from "./native-binary.ts";
import { describeRuntime, isMeantFor, ownRuntime } from "./node-runtime.ts";

export interface Target {
  readonly runtime: NodeRuntime;
  /** The size of the function's /tmp. */
  readonly storageMb: number;
  readonly editScript?: ScriptEdit;
}

export interface PlacedPackage {
  readonly path: string;
  readonly name: string;
  readonly files: readonly PackageFile[];
}

export interface PackageLayout {
  readonly packages: readonly PlacedPackage[];
  readonly links: readonly PackageLink[];
  /** The path in the layout of one of the driver's files. */
  pathOf(file: string): string;
}

const MOST_STORAGE_MB = 10_240;
const INSTALL_SCRIPTS = ["preinstall", "install", "postinstall"];

/** `roots` are the packages that the program imports. Fetched binaries and edited scripts last until `use` has ended. */
export async function withLayout<T>(
  installed: ReadonlyMap<string, InstalledPackage>,
  roots: Iterable<string>,
  target: Target,
  use: (layout: PackageLayout) => Promise<T>,
): Promise<T> {
  const downloads = await realpath(await mkdtemp(join(tmpdir(), "hibana-npm-")));
  try {
    const selection = new Selection(installed, target.runtime, downloads);
    for (const root of roots) await selection.add(root);
    const packages: PlacedPackage[] = [];
    for (const each of selection.packages) {
      const files = target.editScript ? await editScripts(each.files, target.editScript, downloads) : each.files;
      packages.push({ ...each, files });
    }
    checkSize(packages, target);
    return await use(relativeLayout(packages, selection.links));
  } finally {
    await rm(downloads, { recursive: true, force: true });
  }
}

/** The packages for one runtime, with the paths that they have on the driver. */
class Selection {
  readonly packages: PlacedPackage[] = [];
  readonly links: PackageLink[] = [];
  readonly #installed: ReadonlyMap<string, InstalledPackage>;
  readonly #runtime: NodeRuntime;
  readonly #own = ownRuntime();
  readonly #downloads: string;
  readonly #added = new Set<string>();

  constructor(installed: ReadonlyMap<string, InstalledPackage>, runtime: NodeRuntime, downloads: string) {
    this.#installed = installed;
    this.#runtime = runtime;
    this.#downloads = downloads;
  }

  async add(root: string, isOptional = false): Promise<void> {
    if (this.#added.has(root)) return;
    const installed = this.#installed.get(root) as InstalledPackage;
    const { manifest, dependencies } = installed;
    const files = await this.#usableFiles(installed);
    if (!files && !isOptional) throw this.#noBinary(manifest);
    if (!files) {
      // npm leaves out an optional dependency that it cannot build, too.
      if (isMeantFor(manifest, this.#runtime)) warnOfLeftOut(manifest, this.#runtime);
      return;
    }
    this.#added.add(root);
    this.packages.push({ path: root, name: nameOf(manifest), files });
    for (const { root: target, foundAt: path, isOptional } of dependencies) {
      await this.add(target, isOptional);
      const isNew = path !== target && !this.links.some((link) => link.path === path);
      if (isNew && this.#added.has(target)) this.links.push({ path, target });
    }
    const variants = this.#variantsOf(installed);
    if (variants.length > 0 && !variants.some((variant) => this.#added.has(variant))) await this.#addFetched(installed);
  }

  /** The installed optional dependencies that are each built for one processor. */
  #variantsOf({ manifest, dependencies }: InstalledPackage): string[] {
    const optional = dependencies.filter(({ name }) => manifest.optionalDependencies?.[name] !== undefined);
    return optional.map(({ root }) => root).filter((root) => this.#installed.get(root)?.manifest.cpu);
  }

  /** The package's files, without the addons for other runtimes. It gives nothing if the package cannot run. */
  async #usableFiles(installed: InstalledPackage): Promise<PackageFile[] | undefined> {
    const { root, manifest } = installed;
    if (!isMeantFor(manifest, this.#runtime)) return undefined;
    const files = await listFiles(root);
    if (describeRuntime(this.#runtime) === describeRuntime(this.#own)) return files;
    const isUsable = ({ source }: PackageFile): boolean => runsOn(source, this.#runtime, this.#own.nodeAbi);
    const addons = files.filter(({ path, source }) => path.endsWith(".node") && isAddon(source));
    // An install script may have downloaded a program, as that of ffmpeg-static does.
    const hasScript = INSTALL_SCRIPTS.some((name) => manifest.scripts?.[name]);
    const binaries = addons.length === 0 && hasScript ? files.filter(isExecutableProgram) : addons;
    if (binaries.length > 0 && !binaries.some(isUsable) && this.#variantsOf(installed).length === 0) return undefined;
    return files.filter((file) => !addons.includes(file) || isUsable(file));
  }

  /** They go in the owner's own `node_modules`, side by side, where they meet no other version. */
  async #addFetched(owner: InstalledPackage): Promise<void> {
    const folder = join(this.#downloads, String(this.packages.length));
    for (const each of await fetchBinaries(owner, this.#runtime, folder)) {
      const files = await this.#usableFiles(each);
      if (!files) throw this.#noBinary(each.manifest);
      this.packages.push({ path: join(owner.root, relative(folder, each.root)), name: nameOf(each.manifest), files });
    }
  }

  #noBinary(manifest: Manifest): HibanaError {
    const { os, cpu, nodeVersion } = this.#runtime;
    return new HibanaError(
      "CANNOT_SHIP",
      `Cannot ship ${nameOf(manifest)}: the functions run on ${describeRuntime(this.#runtime)}, and it has no binary for that. ` +
        `Install it and run the program on ${os} ${cpu} with Node ${nodeVersion}, as in the image public.ecr.aws/lambda/nodejs:${nodeVersion}. ` +
        "Or use a package that publishes its binaries on npm, or the local backend.",
    );
  }
}

function isExecutableProgram({ path, source, isExecutable }: PackageFile): boolean {
  return (isExecutable || path.endsWith(".exe")) && isProgram(source);
}

function warnOfLeftOut(manifest: Manifest, runtime: NodeRuntime): void {
  process.emitWarning(
    `The functions run without the optional dependency ${nameOf(manifest)}, which has no binary for ${describeRuntime(runtime)}.`,
  );
}

function checkSize(packages: readonly PlacedPackage[], { storageMb }: Target): void {
  const sizes = packages.map(({ name, files }) => ({ name, mb: diskBytesOf(files) / MB })).sort((a, b) => b.mb - a.mb);
  const totalMb = Math.ceil(sizes.reduce((sum, { mb }) => sum + mb, 0));
  const mostMb = Math.floor(storageMb * PACKAGE_DISK_SHARE);
  if (totalMb <= mostMb) return;
  const neededMb = Math.ceil(totalMb / PACKAGE_DISK_SHARE);
  const remedy =
    neededMb <= MOST_STORAGE_MB
      ? `Run hibana deploy --storage ${neededMb}, or more.`
      : "Keep the data in S3, and read it in perWorker.";
  throw new HibanaError(
    "TOO_LARGE",
    `The packages take ${totalMb} MB, and may have only ${mostMb} MB of a function's /tmp. The largest is ${sizes[0].name}. ${remedy}`,
  );
}

/** The layout starts above every `node_modules`, because Node looks for that name. */
function relativeLayout(packages: readonly PlacedPackage[], links: readonly PackageLink[]): PackageLayout {
  const paths = [...packages, ...links].map(({ path }) => path);
  const above = foldersUpFrom(dirname(paths[0])).filter((folder) => !folder.split(sep).includes("node_modules"));
  const top = above.find((folder) => paths.every((path) => path.startsWith(join(folder, sep))));
  if (!top) throw new HibanaError("CANNOT_SHIP", "The packages lie on several drives. Install them on one.");
  const pathOf = (file: string): string => relative(top, file).replaceAll(sep, "/");
  return {
    packages: packages.map((each) => ({ ...each, path: pathOf(each.path) })),
    links: links.map(({ path, target }) => ({ path: pathOf(path), target: pathOf(target) })),
    pathOf,
  };
}
