import { formatCount, formatCounted, formatDuration } from "./amounts.js";
import { badge, element } from "./elements.js";
import { stageName } from "./tables.js";

const SVG = "http://www.w3.org/2000/svg";
/** A card folds away the middle of a longer chain. */
const OPERATORS_AT_EACH_END = 4;
/** How far below a card's top its arrows meet it. */
const PORT_PX = 19;

/**
 * The stages as cards, left to right, with an arrow for each shuffle.
 * @returns {HTMLElement}
 */
export function stageGraph(stagesRun, skippedStages) {
  const stages = [...skippedStages.map((stage) => ({ ...stage, skipped: true })), ...stagesRun];
  const cards = new Map(stages.map((stage) => [stage.id, stageCard(stage)]));
  const columns = inColumns(stages).map((column) => {
    const inColumn = column.map(({ id }) => cards.get(id));
    return element("div.column", {}, inColumn);
  });
  const arrows = document.createElementNS(SVG, "path");
  const drawing = document.createElementNS(SVG, "svg");
  drawing.append(arrows);
  const graph = element("div.graph", {}, drawing, columns);

  const links = stages.flatMap(({ id, parents }) =>
    parents.filter((parent) => cards.has(parent)).map((parent) => [cards.get(parent), cards.get(id)]),
  );
  const observer = new ResizeObserver(() => arrows.setAttribute("d", links.map(arrowPath).join("")));
  for (const column of columns) observer.observe(column);
  return element("div.scrolls.graph-frame", { tabindex: 0, role: "group", "aria-label": "Stages and shuffles" }, graph);
}

/** Each stage comes after all that it reads, and then as close to its first reader as it can. */
function inColumns(stages) {
  const readers = new Map(stages.map(({ id }) => [id, []]));
  const unplaced = new Map();
  for (const stage of stages) {
    const parents = stage.parents.filter((parent) => readers.has(parent));
    unplaced.set(stage, parents.length);
    for (const parent of parents) readers.get(parent).push(stage);
  }
  const depths = new Map();
  const ordered = stages.filter((stage) => unplaced.get(stage) === 0);
  for (const stage of ordered) {
    for (const reader of readers.get(stage.id)) {
      depths.set(reader, (depths.get(stage) ?? 0) + 1);
      unplaced.set(reader, unplaced.get(reader) - 1);
      if (unplaced.get(reader) === 0) ordered.push(reader);
    }
  }
  for (const stage of ordered.toReversed()) {
    const nearest = readers.get(stage.id).reduce((least, reader) => Math.min(least, depths.get(reader)), Infinity);
    if (nearest < Infinity) depths.set(stage, nearest - 1);
  }
  const columns = [];
  for (const stage of stages) {
    const depth = depths.get(stage) ?? 0;
    columns[depth] ??= [];
    columns[depth].push(stage);
  }
  return columns;
}

function arrowPath([from, to]) {
  const [startX, startY] = [from.offsetLeft + from.offsetWidth, from.offsetTop + PORT_PX];
  const [endX, endY] = [to.offsetLeft - 2, to.offsetTop + PORT_PX];
  const curve = `M${startX} ${startY}C${startX + 26} ${startY} ${endX - 32} ${endY} ${endX - 6} ${endY}H${endX}`;
  return `${curve}m-5 -4l5 4l-5 4`;
}

function stageCard(stage) {
  const { skipped, kind, partitions, tasksRun, attemptsFailed, parents } = stage;
  const kindBadge = (kind === "preparation" || kind === "store") && badge("plain", kind);
  const work = skipped
    ? `${formatCounted(partitions, "partition")}, not run again`
    : `${formatCount(tasksRun)} of ${formatCounted(partitions, "task")} · ${formatDuration(stage.endMs - stage.startMs)}`;
  return element(
    skipped ? "article.stage.skipped" : "article.stage",
    { "aria-label": `Stage ${stage.id}${parents.length > 0 ? `, which reads stage ${parents.join(" and ")}` : ""}` },
    element("h4", {}, stageName(stage), skipped ? badge("plain", "skipped") : kindBadge),
    operatorList(stage),
    element("footer", {}, work, attemptsFailed > 0 && badge("failed", `${formatCount(attemptsFailed)} failed`)),
  );
}

function operatorList({ operators, operatorsOmitted }) {
  const rows = operators.map(operatorRow);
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
