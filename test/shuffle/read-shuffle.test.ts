import { deepStrictEqual } from "node:assert";
import { readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { splitBlocks } from "../../src/codec/block-stream.ts";
import { HibanaError } from "../../src/core/errors.ts";
import { bucketOfHash, hashKey } from "../../src/core/key-hash.ts";
import { readShuffle, ShuffleBlockLost } from "../../src/shuffle/read-shuffle.ts";
import { pairsOf, ROOMY, rig } from "../kernels/rig.ts";
import { blocksOf, read, write } from "./shuffle-rig.ts";

const ONE_BUCKET = { kind: "hash", buckets: 1 };
const WHOLE = { partition: 0, numPartitions: 1 };

async function shuffleOf(maps, rowsPerMap, valueChars = 1) {
  const context = rig(ROOMY);
  const inputs = Array.from({ length: maps }, (_, map) =>
    pairsOf(rowsPerMap, (row) => [map * rowsPerMap + row, String(row).padEnd(valueChars)]),
  );
  const outputs = await Promise.all(inputs.map((pairs, map) => write(pairs, ONE_BUCKET, context, { name: `m${map}` })));
  return { context, outputs, blocks: blocksOf(outputs, 0), pairs: inputs.flat() };
}

test("blocks come in the order given, 16 fetched at a time, each once, merged into full batches", async () => {
  const { context, blocks, pairs } = await shuffleOf(40, 32);
  const seen = { inFlight: 0, mostInFlight: 0, reads: 0 };
  const store = {
    async read(url, options) {
      seen.mostInFlight = Math.max(seen.mostInFlight, ++seen.inFlight);
      await sleep(16 - (seen.reads++ % 16));
      seen.inFlight--;
      return context.store.read(url, options);
    },
  };
  const batches = [];
  for await (const batch of readShuffle(blocks, WHOLE, { ...context, store })) batches.push(batch);
  expect(batches.flat()).toEqual(pairs);
  expect(batches.map((batch) => batch.length)).toEqual([1024, 256]);
  expect(seen).toEqual({ inFlight: 0, mostInFlight: 16, reads: 40 });
});

test.each([false, true])("a coarse bucket is filtered to the partition's keys (in columns: %s)", async (inColumns) => {
  const { context, outputs, pairs } = await shuffleOf(3, 1500);
  const records = await read(blocksOf(outputs, 0, true), context, { partition: 2, numPartitions: 5, inColumns });
  expect(records).toEqual(pairs.filter(([key]) => bucketOfHash(hashKey(key), 5) === 2));
});

test("plain pairs are read in columns, and a pair with named properties keeps them", async () => {
  const { context, blocks, pairs } = await shuffleOf(3, 20);
  const batchesOf = (wanted) => Readable.from(readShuffle(wanted, { ...WHOLE, inColumns: true }, context)).toArray();
  expect(await batchesOf(blocks)).toMatchObject([
    { keys: pairs.map(([key]) => key), values: pairs.map(([, value]) => value) },
  ]);

  const matches = [/(a)/.exec("ba"), /(b)/.exec("ba")];
  const withMatches = [...blocks, ...blocksOf([await write(matches, ONE_BUCKET, context)], 0)];
  deepStrictEqual(await batchesOf(withMatches), [[...pairs, ...matches]]);
});

test("large blocks are streamed, and leaving early releases every stream", async () => {
  const { context, blocks, pairs } = await shuffleOf(6, 500, 10_000);
  let open = 0;
  const store = {
    async *stream(url, options) {
      open++;
      try {
        yield* context.store.stream(url, options);
      } finally {
        open--;
      }
    },
  };
  expect((await read(blocks, { ...context, store })).map(([key]) => key)).toEqual(pairs.map(([key]) => key));
  for await (const _ of readShuffle(blocks, WHOLE, { ...context, store })) {
    expect(open).toBe(4);
    break;
  }
  expect(open).toBe(0);
});

const damages = {
  missing: (url) => rmSync(url),
  empty: (url) => truncateSync(url, 0),
  "cut between blocks": (url) => truncateSync(url, [...splitBlocks(readFileSync(url))][0].length),
  "cut inside a block": (url) => truncateSync(url, 100),
  corrupt: (url) => writeFileSync(url, readFileSync(url).fill(7, 200, 210)),
};

test.each(Object.entries(damages))("an output that is %s is lost, fetched whole or streamed", async (_, damage) => {
  for (const valueChars of [1, 3000]) {
    const { context, outputs, blocks } = await shuffleOf(2, 1500, valueChars);
    damage(outputs[1].data);
    const error = await read(blocks, context).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(ShuffleBlockLost);
    expect(error.maps).toEqual([1]);
  }
});

test("one failure names every missing output, also those beyond the window", async () => {
  const { context, outputs, blocks } = await shuffleOf(50, 2);
  for (const map of [2, 9, 30, 49]) rmSync(outputs[map].data);
  const reads = vi.spyOn(context.store, "read");
  await expect(read(blocks, context)).rejects.toMatchObject({ maps: [2, 9, 30, 49] });
  expect(reads).toHaveBeenCalledTimes(50);
});

test("a failing store or a cancelled task is not taken for a loss", async () => {
  const { context, blocks } = await shuffleOf(20, 2);
  const denied = new HibanaError("ACCESS_DENIED", "denied");
  await expect(read(blocks, { ...context, store: { read: () => Promise.reject(denied) } })).rejects.toBe(denied);

  const hang = (_, { signal }) => new Promise((_, reject) => signal.addEventListener("abort", reject));
  const reading = read(blocks, { ...context, store: { read: hang } });
  context.aborter.abort(new Error("stop"));
  await expect(reading).rejects.toThrow("stop");
});
