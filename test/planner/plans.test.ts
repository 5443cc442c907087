import { expect, test } from "vitest";
import { NO_CLASSES } from "../../src/core/class-registry.ts";
import * as keyed from "../../src/operators/keyed.ts";
import * as narrow from "../../src/operators/narrow.ts";
import { PlanBuilder } from "../../src/operators/plan-builder.ts";
import { Decisions } from "../../src/plan/decisions.ts";
import { NO_EFFECTS, outsideCalls } from "../../src/plan/effects.ts";
import { lineageOf } from "../../src/plan/lineage.ts";
import { persistenceAt } from "../../src/plan/persistence.ts";
import { narrowInputsOf } from "../../src/plan/physical-node.ts";
import { Planner } from "../../src/planner/planner.ts";
import { EVERYTHING } from "../../src/planner/requirements.ts";

const MB = 2 ** 20;
const onDisk = { parallelism: 4, billsRequests: false, usdPerInvocationSecond: 0 };
const onS3 = { parallelism: 1000, billsRequests: true, usdPerInvocationSecond: 0.000023 };
const ADD = { merge: "add", mergeCombiners: "add" };

/** A program under construction, planned with statistics that take each estimate for the truth. */
class Program {
  decisions = new Decisions();
  questions = [];

  call(operator) {
    return new PlanBuilder({ operator, site: () => undefined }, this.decisions);
  }

  source(partitions, megabytes) {
    const size = { partitions, estimatedBytes: megabytes * MB };
    return this.call("source").node({ operation: { kind: "source", type: "items" }, size });
  }

  map(input, effects = NO_EFFECTS) {
    const fn = { hash: "fn", payload: new Uint8Array(), effects };
    return narrow.step(this.call("map"), input, { type: "map", fn, limits: {} });
  }

  plan(root, economy = onDisk, decisions = this.decisions) {
    const ask = async (question, answer) => this.questions.push(question) && answer;
    const volumeOf = ({ size }) => ({ estimatedBytes: size.estimatedBytes });
    const draws = [{ drawn: Array.from({ length: 100 }, (_, key) => [0, key]), records: 100 }];
    const statistics = {
      measureShuffle: (shuffle) => ask("measure", { volume: volumeOf(shuffle), buckets: 8 }),
      sampleKeys: (node) => ask("sample", { volume: volumeOf(node), draws }),
      countRecords: (node) => ask("count", Array(node.size.partitions).fill(10)),
    };
    return new Planner(decisions, statistics, { economy, classes: NO_CLASSES }).planAction(root, EVERYTHING);
  }

  /** One line for each physical node, inputs first. */
  async text(root, economy) {
    const nodes = lineageOf(await this.plan(root, economy));
    const lines = nodes.map(({ operation, inputs, size, persistence, isUnrepeatable }, index) => {
      const { routing, merge, broadcast, build } = operation;
      const notes = [
        routing && `by ${routing.by}`,
        merge?.level && `${merge.level} level`,
        build && `${broadcast ? "broadcasts" : "builds"} ${build}`,
        persistence && `stored ${persistence.onlyAfterCalls ? "after calls" : persistence.level}`,
        isUnrepeatable && "unrepeatable",
      ];
      const from = inputs.map((input) => nodes.indexOf(input)).join(", ");
      return [`${index} ${operation.type ?? operation.kind}(${from}) x${size.partitions}`, ...notes]
        .filter(Boolean)
        .join(" ");
    });
    return `${lines.join("\n")}\nasked: ${this.questions.join(", ") || "nothing"}\n`;
  }
}

const PROGRAMS = {
  "reduce-by-key": (p) => keyed.combineByKey(p.call("reduceByKey"), p.source(6, 500), ADD),
  "reduce-by-key-twice": (p) => keyed.combineByKey(p.call("reduceByKey"), PROGRAMS["reduce-by-key"](p), ADD),
  "shuffled-join": (p) => keyed.join(p.call("join"), p.source(2, 100), p.source(3, 300), "inner"),
  "broadcast-join": (p) => keyed.join(p.call("join"), p.source(8, 500), p.source(2, 1), "left"),
  "broadcast-of-many-maps": (p) => keyed.join(p.call("join"), p.source(70, 1), p.source(8, 500), "inner"),
  "join-in-place": (p) => keyed.join(p.call("join"), PROGRAMS["reduce-by-key"](p), p.source(2, 100), "full"),
  sort: (p) => keyed.sortByKey(p.call("sortByKey"), p.map(p.source(3, 200)), true),
  "sort-after-calls": (p) =>
    keyed.sortByKey(p.call("sortByKey"), p.map(p.source(3, 200), outsideCalls("fetch")), true, 2),
  "cogroup-with-sorted": (p) =>
    keyed.cogroup(p.call("cogroup"), [keyed.sortByKey(p.call("sortByKey"), p.source(1, 0.1), true), p.source(3, 400)]),
  "zip-with-index": (p) =>
    narrow.zipWithIndex(p.call("zipWithIndex"), p.map(p.source(2, 1), { ...NO_EFFECTS, usesRandom: true })),
  intersection: (p) => keyed.intersection(p.call("intersection"), p.source(2, 100), p.source(3, 100)),
};

test.each(Object.keys(PROGRAMS))("the plan of %s", async (name) => {
  const program = new Program();
  await expect(await program.text(PROGRAMS[name](program))).toMatchFileSnapshot(`golden/${name}.txt`);
});

test("a wide shuffle into a given count gets a merge level if its small input may have grown", async () => {
  const program = new Program();
  const ids = program.source(400, 0.006);
  const rows = narrow.kernel(program.call("pipe"), [ids], { type: "pipe", command: "rows-of", args: [] });
  const textAfter = (input) => program.text(keyed.repartition(program.call("repartition"), input, 1000), onS3);
  expect(await textAfter(ids)).not.toContain("level");
  await expect(await textAfter(rows)).toMatchFileSnapshot("golden/merge-level.txt");
});

test.each(Object.keys(PROGRAMS))("a second plan of %s asks nothing, and has the same datasets", async (name) => {
  const program = new Program();
  const root = PROGRAMS[name](program);
  const first = await program.plan(root);
  program.questions = [];
  const second = await program.plan(root);
  expect(program.questions).toEqual([]);
  expect(second).not.toBe(first);
  expect(lineageOf(second).map(({ id }) => id)).toEqual(lineageOf(first).map(({ id }) => id));
  expect([...lineageOf(root), ...lineageOf(second)].every(Object.isFrozen)).toBe(true);
});

test("actions that plan at the same time measure once", async () => {
  const program = new Program();
  const root = PROGRAMS["reduce-by-key"](program);
  await Promise.all([program.plan(root), program.plan(root)]);
  expect(program.questions).toEqual(["measure"]);
});

test("a draft decides nothing, and a later choice changes no earlier plan", async () => {
  const program = new Program();
  const joined = PROGRAMS["broadcast-join"](program);
  const draft = await program.plan(joined, onDisk, new Decisions(program.decisions));
  program.decisions.keepPartitioning(joined);
  program.decisions.persistence.set(joined, persistenceAt("DISK_ONLY"));
  const real = await program.plan(joined);
  expect([draft.operation.broadcast, draft.persistence]).toEqual([true, undefined]);
  expect([real.operation.broadcast, real.persistence.level]).toEqual([false, "DISK_ONLY"]);
});

test("a task of a chain of unions goes straight to its source", async () => {
  const program = new Program();
  const days = Array.from({ length: 5000 }, () => program.source(2, 1));
  const all = await program.plan(days.reduce((sofar, day) => narrow.union(program.call("union"), [sofar, day])));
  const [[source, partition]] = narrowInputsOf(all, 7);
  expect([source.dataset, partition]).toEqual([days[3], 1]);
});
