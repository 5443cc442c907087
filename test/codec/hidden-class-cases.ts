// A program that hidden-class.test.ts runs on each Node. It throws at the first wrong answer.
import assert from "node:assert/strict";
import { decodeBlock, encodeBlock } from "../../src/codec/block.ts";
import { consultHiddenClasses, hiddenClasses } from "../../src/codec/hidden-class.ts";
import { NO_CLASSES } from "../../src/core/class-registry.ts";

consultHiddenClasses();

const many = (make) => Array.from({ length: 20 }, (_, index) => make(index));
const vectors = () => many((index) => [index + 0.5, 1.5, 2.5]);
const points = () => many((index) => ({ x: index, y: 1 }));
const roundTrip = (records) => decodeBlock(encodeBlock(records, NO_CLASSES), NO_CLASSES);

const [first, second] = points();
assert.equal(hiddenClasses.areSame(first, { y: 1, x: 0 }), false);
assert.equal(hiddenClasses.isTelling(new Array(3)), false);

for (const [difference, make, change] of [
  ["a named property", vectors, (last) => Object.assign(last, { unit: "m" })],
  ["a hole", vectors, (last) => delete last[1]],
  ["a greater length", vectors, (last) => Object.assign(last, { length: 5 })],
  ["a numbered property", points, (last) => Object.assign(last, { 7: "seven" })],
  ["a field less", points, (last) => delete last.y],
]) {
  const records = make();
  change(records.at(-1));
  assert.deepEqual(roundTrip(records), records, `The last of many alike keeps ${difference}.`);
}

for (const records of [points(), vectors()]) {
  records[19][Symbol("tag")] = 1;
  assert.throws(() => roundTrip(records), /record\[19\]/);
}

assert.deepEqual(roundTrip([...points(), new Proxy({ x: 1, z: 2 }, {})]).at(-1), { x: 1, z: 2 });

const usesNatives = hiddenClasses.isTelling(first) && hiddenClasses.areSame(first, second);
console.log(JSON.stringify({ major: Number.parseInt(process.versions.node, 10), usesNatives }));
