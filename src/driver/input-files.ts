import pLimit from "p-limit";
import type { InputFile } from "../formats/read/list-inputs.ts";
import { planSplits } from "../formats/read/plan-splits.ts";
import { SourceListing } from "../formats/read/source-listing.ts";
import type { Listing } from "../plan/decisions.ts";
import type { FileScan, FileSplit } from "../plan/file-scan.ts";
import type { ExternalInput } from "../plan/identity.ts";
import type { LogicalNode } from "../plan/logical-node.ts";
import type { RowCondition } from "../plan/row-condition.ts";
import { baseName, isS3Url, joinUrl } from "../storage/urls.ts";
import type { Backend } from "./backend.ts";
import { copyingWriter } from "./relay.ts";
import type { Scratch } from "./scratch.ts";

const UPLOADS_IN_FLIGHT = 8;
/** A name decides only how large a plan expects the data to be, never an answer. */
const COMPRESSED_NAME = /\.(gz|zst|parquet)$/;

/** Finds the files behind a source. Each folder is listed once, so an RDD is the same data in every action. */
export class InputFiles {
  readonly #backend: Backend;
  readonly #scratch: Scratch;
  readonly #listings = new WeakMap<ExternalInput, SourceListing>();
  readonly #pinned = new WeakMap<readonly string[], ReadonlyMap<string, InputFile>>();
  readonly #limit = pLimit(UPLOADS_IN_FLIGHT);
  #uploads = 0;

  constructor(backend: Backend, scratch: Scratch) {
    this.#backend = backend;
    this.#scratch = scratch;
  }

  /** A source with this array of paths takes any of them that is among `files` as it is there, and does not list it. */
  pin(paths: readonly string[], files: ReadonlyMap<string, InputFile>): void {
    this.#pinned.set(paths, files);
  }

  list(input: ExternalInput): Promise<readonly InputFile[]> {
    return this.#listingOf(input).everyFile();
  }

  /** Every file of the source, as one split. */
  wholeFiles(input: ExternalInput): Promise<readonly FileSplit[]> {
    return this.#listingOf(input).all();
  }

  /** Whether `split` would leave out any file or folder, for a scan with these conditions. */
  async rulesOutFiles(input: ExternalInput, conditions: readonly RowCondition[]): Promise<boolean> {
    if (!input.scan) return false;
    return (await this.#listingOf(input).filesFor({ ...input.scan, conditions })).hasRuledOut;
  }

  /** Each partition's splits, as the driver sees the files, without those that the scan's conditions rule out. */
  async split(input: ExternalInput, scan: FileScan): Promise<FileSplit[][]> {
    const { platform, workDir } = this.#backend;
    const { parallelism, maxSplitBytes } = platform;
    const defaults = { parallelism, maxSplitBytes, billsRequests: isS3Url(workDir) };
    const listing = this.#listingOf(input);
    return planSplits(scan, (await listing.filesFor(scan)).files, listing, defaults);
  }

  #listingOf(input: ExternalInput): SourceListing {
    const listing =
      this.#listings.get(input) ??
      new SourceListing(this.#backend.store, input.paths, input.scan, this.#pinned.get(input.paths));
    this.#listings.set(input, listing);
    return listing;
  }

  /** The same splits, where workers can read them. */
  async withinReach(
    owner: LogicalNode,
    partitions: readonly FileSplit[][],
    signal: AbortSignal,
  ): Promise<FileSplit[][]> {
    const copies = new Map<string, Promise<Pick<FileSplit, "url" | "version">>>();
    const relocate = async (split: FileSplit): Promise<FileSplit> => {
      const copy = copies.get(split.url) ?? this.reach(owner, split, signal);
      copies.set(split.url, copy);
      return { ...split, ...(await copy) };
    };
    try {
      return await Promise.all(partitions.map((splits) => Promise.all(splits.map(relocate))));
    } finally {
      // An upload left in flight could land after the scratch data has been cleared.
      await Promise.allSettled(copies.values());
    }
  }

  /** Uploads a local file if workers cannot read it where it is. The copy lives as long as `owner`. */
  async reach(
    owner: LogicalNode,
    { url, version }: { url: string; version?: string },
    signal: AbortSignal,
  ): Promise<{ url: string; version: string }> {
    const { store, keys, platform } = this.#backend;
    if (platform.reachesLocalFiles || isS3Url(url)) return { url, version: version ?? "" };
    const folder = keys.shared(`input-${owner.id}`);
    const copy = joinUrl(folder, String(this.#uploads++), baseName(url));
    this.#scratch.addFolder(owner, folder);
    return this.#limit(async () => {
      signal.throwIfAborted();
      await (await copyingWriter(store, url, copy, { version, signal })).finish();
      return { url: copy, version: (await store.stat(copy))?.version ?? "" };
    });
  }
}

export function listingOfSplits(partitions: readonly (readonly FileSplit[])[]): Listing {
  const all = partitions.flat();
  const estimatedBytes = all.reduce((sum, { start, end }) => sum + end - start, 0);
  const mayBeLarger = all.some(({ path }) => COMPRESSED_NAME.test(path));
  return {
    data: partitions.map((splits) => ({ kind: "splits", splits })),
    size: { partitions: partitions.length, estimatedBytes, mayBeLarger },
  };
}
