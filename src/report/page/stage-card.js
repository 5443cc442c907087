import { formatCount, formatCounted, formatDuration } from "./amounts.js";
import { badge, element, jobLink, skewBadge } from "./elements.js";
import { stageName } from "./tables.js";

/** A card folds away the middle of a longer chain. */
const OPERATORS_AT_EACH_END = 4;
const UNUSED = { skipped: false, fromCache: false, reads: undefined };

const SKIP_REASONS = {
  alreadyComputed: ({ writer }) => [
    writer ? jobLink(writer.id, `Job ${writer.id}`) : "Another job",
    " wrote its shuffle",
  ],
  cached: () => "A later RDD was in the cache",
  readersSkipped: () => "Only skipped stages read it",
  notNeeded: () => "No task that ran needed it",
};

/** @returns {HTMLElement} */
export function stageCard(stage) {
  const { id, skipped, failed, parents } = stage;
  const reads = parents.length > 0 ? `, which reads stage ${parents.join(" and ")}` : "";
  return element(
    `article.stage${skipped ? ".skipped" : ""}${failed ? ".failed" : ""}`,
    { "aria-label": `Stage ${id}${reads}`, "data-stage": id },
    element("h4", {}, stageName(stage), stateBadge(stage)),
    operatorList(stage),
    element("footer", {}, skipped ? whySkipped(stage) : workDone(stage)),
  );
}

function stateBadge({ skipped, failed, kind }) {
  if (failed) return badge("failed", "failed");
  if (skipped) return badge("plain", "skipped");
  return (kind === "preparation" || kind === "store") && badge("plain", kind);
}

function whySkipped(stage) {
  return element("span", {}, SKIP_REASONS[stage.reason]?.(stage) ?? "Not run again");
}

function workDone({ tasksRun, partitions, startMs, endMs, attemptsFailed, notableSkew }) {
  const tasks = `${formatCount(tasksRun)} of ${formatCounted(partitions, "task")}`;
  return [
    element("span", {}, `${tasks} · ${formatDuration(endMs - startMs)}`),
    attemptsFailed > 0 && badge("failed", `${formatCount(attemptsFailed)} failed`),
    notableSkew > 0 && skewBadge(notableSkew),
  ];
}

function operatorList({ operators, operatorsOmitted, skipped }) {
  // A skipped stage read nothing, not even the cache.
  const rows = operators.map((each) => operatorRow(skipped ? { ...each, ...UNUSED } : each));
  if (operatorsOmitted > 0) {
    rows.splice(rows.length / 2, 0, element("div.operator.muted", {}, `${formatCount(operatorsOmitted)} left out`));
  }
  const excess = rows.length - 2 * OPERATORS_AT_EACH_END;
  if (excess > 1) {
    const summary = element(
      "summary",
      {},
      `${formatCount(operators.length + operatorsOmitted - 2 * OPERATORS_AT_EACH_END)} more`,
    );
    const folded = rows.splice(OPERATORS_AT_EACH_END, excess);
    rows.splice(OPERATORS_AT_EACH_END, 0, element("details", {}, summary, folded));
  }
  return element("div.operators", {}, rows);
}

function operatorRow({ operator, name, site, reads, storageLevel, checkpointed, fromCache, skipped }) {
  const marks = [
    name && element("span.rdd-name", { title: name }, name),
    reads && !skipped && element("span.rdd-name", { title: `Reads ${reads}` }, `reads ${reads}`),
    storageLevel && badge("cached", fromCache ? "from cache" : "cached", storageLevel),
    checkpointed && badge("checkpoint", "checkpoint"),
  ].filter(Boolean);
  return element(
    "div.operator",
    {},
    skipped
      ? element("s.muted", { title: "Skipped: a later RDD was in the cache" }, operator)
      : element("span", {}, operator),
    element("code", { title: site }, site),
    marks.length > 0 && element("div.marks", {}, marks),
  );
}
