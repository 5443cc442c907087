import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, expect } from "vitest";
import { gather } from "../../src/core/batches.ts";
import { NO_CLASSES } from "../../src/core/class-registry.ts";
import { fileScan, formatOf } from "../../src/formats/formats.ts";
import { planSplits } from "../../src/formats/read/plan-splits.ts";
import { readSplits } from "../../src/formats/read/read-splits.ts";
import { SourceListing } from "../../src/formats/read/source-listing.ts";
import { DiskStore } from "../../src/storage/disk-store.ts";

const root = mkdtempSync(join(tmpdir(), "hibana-read-"));
let folders = 0;
afterAll(() => rmSync(root, { recursive: true }));

export const DEFAULTS = { parallelism: 2, maxSplitBytes: 128 * 1024 * 1024 };

/** A new folder that holds the files, given by their paths inside it. */
export function folderOf(files) {
  const folder = join(root, String(folders++));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

export const fileOf = (name, content) => join(folderOf({ [name]: content }), name);

/** The disk, in chunks of a chosen size, with a record of what was asked of it. */
export class WatchedStore extends DiskStore {
  reads = [];
  listings = [];
  openStreams = 0;

  constructor(chunkBytes = 1 << 20) {
    super();
    this.chunkBytes = chunkBytes;
  }

  get bytesAsked() {
    return this.reads.reduce((sum, { start, end }) => sum + end - start, 0);
  }

  list(folder) {
    this.listings.push(`${folder}/**`);
    return super.list(folder);
  }

  listLevel(folder, prefix) {
    this.listings.push(`${folder}/${prefix}`);
    return super.listLevel(folder, prefix);
  }

  read(url, options) {
    this.reads.push(options);
    return super.read(url, options);
  }

  async *stream(url, options) {
    this.reads.push(options);
    this.openStreams++;
    try {
      for await (const chunk of super.stream(url, options)) {
        for (let at = 0; at < chunk.length; at += this.chunkBytes) yield chunk.subarray(at, at + this.chunkBytes);
      }
    } finally {
      this.openStreams--;
    }
  }
}

export function contextOf(store, overrides = {}) {
  const signal = new AbortController().signal;
  return { store, classes: NO_CLASSES, signal, onFile() {}, onBadRecord() {}, count() {}, ...overrides };
}

/** Lists, plans and probes as the driver does. What would cross to a worker is cloned. */
export async function plan(format, path, options = {}, store = new WatchedStore(), defaults = DEFAULTS) {
  const scan = fileScan(format, options);
  const listing = new SourceListing(store, [path].flat(), scan);
  const partitions = structuredClone(await planSplits(scan, await listing.everyFile(), listing, defaults));
  const { probes } = formatOf(scan);
  const results = new Map();
  for (const [index, splits] of partitions.entries()) {
    if (probes?.areNeeded(splits))
      results.set(index, structuredClone(await probes.run(scan, splits, contextOf(store))));
  }
  return { scan, partitions: probes?.apply(partitions, results) ?? partitions };
}

export async function readCounting(format, path, options = {}, store = new WatchedStore()) {
  const { scan, partitions } = await plan(format, path, options, store);
  let bad = 0;
  const context = contextOf(store, { onBadRecord: () => bad++ });
  const parts = [];
  for (const splits of partitions) parts.push(await gather(readSplits(scan, splits, context)));
  return { records: parts.flat(), bad };
}

export async function read(format, path, options, store) {
  return (await readCounting(format, path, options, store)).records;
}

/** For `toMatchObject` on a rejection. */
export const failure = (code, message) => ({ name: "HibanaError", code, message: expect.stringMatching(message) });

/** Expects the same records and count of bad ones whole, and in splits and chunks of several sizes, down to a byte. */
export async function expectAtAnySize(format, content, options, records, bad = 0) {
  const path = fileOf("input", content);
  expect(await readCounting(format, path, options)).toEqual({ records, bad });
  for (const size of [1, 2, 3, 5, 8, 14]) {
    const found = await readCounting(format, path, { ...options, splitBytes: size }, new WatchedStore(1 + (size % 5)));
    expect(found, `splits of ${size}`).toEqual({ records, bad });
  }
}
