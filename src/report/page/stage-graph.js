import { element } from "./elements.js";
import { layOutGraph } from "./graph-layout.js";
import { stageCard } from "./stage-card.js";

const SVG = "http://www.w3.org/2000/svg";
/** How far below a card's top its arrows meet it. */
const PORT_PX = 19;
const TRACK_PX = 8;
/** Past this height, tracks move closer together. */
const MAX_TRACKS_PX = 96;
const CORNER_PX = 6;
const ARROWHEAD = "m-5 -4l5 4l-5 4";

/** The stages as cards, left to right, with an arrow for each shuffle. */
export class StageGraph {
  #cards;
  #arrows;
  #trackPx;
  /** @type {HTMLElement} */
  element;

  constructor(stages) {
    const { columns, links, tracks } = layOutGraph(stages);
    this.#cards = new Map(stages.map((stage) => [stage.id, stageCard(stage)]));
    this.#arrows = links.map((link) => ({ ...link, path: document.createElementNS(SVG, "path") }));
    this.#trackPx = Math.min(TRACK_PX, MAX_TRACKS_PX / tracks);

    const drawing = document.createElementNS(SVG, "svg");
    drawing.ariaHidden = true;
    for (const { path } of this.#arrows) drawing.append(path);
    const cardsOf = (column) => column.map(({ id }) => this.#cards.get(id));
    const columnElements = columns.map((column) => element("div.column", {}, cardsOf(column)));
    const style = { "padding-top": `${tracks > 0 ? tracks * this.#trackPx + CORNER_PX : 0}px` };
    const onpointerover = ({ target }) => this.#highlight(target.closest(".stage"));
    const onpointerleave = () => this.#highlight(null);
    const graph = element("div.graph", { style, onpointerover, onpointerleave }, drawing, columnElements);
    const frame = { tabindex: 0, role: "group", "aria-label": "Stages and shuffles" };
    this.element = element("div.scrolls.graph-frame", frame, graph);

    const observer = new ResizeObserver(() => this.#drawArrows());
    for (const column of columnElements) observer.observe(column);
  }

  /** Scrolls a stage to the middle of the frame, if it is out of view. The page itself stays where it is. */
  reveal({ id }) {
    const { offsetLeft, offsetTop, offsetWidth, offsetHeight } = this.#cards.get(id);
    const frame = this.element;
    if (offsetLeft + offsetWidth > frame.clientWidth) {
      frame.scrollLeft = offsetLeft - Math.max(0, frame.clientWidth - offsetWidth) / 2;
    }
    if (offsetTop + offsetHeight > frame.clientHeight) frame.scrollTop = offsetTop;
  }

  #highlight(card) {
    for (const { from, to, path } of this.#arrows) {
      path.classList.toggle("highlighted", card === this.#cards.get(from) || card === this.#cards.get(to));
    }
  }

  /** All is measured before anything is drawn, because each change would make the browser lay out the page again. */
  #drawArrows() {
    const shapes = this.#arrows.map(({ from, to, track }) => {
      const [source, reader] = [this.#cards.get(from), this.#cards.get(to)];
      const start = [source.offsetLeft + source.offsetWidth, source.offsetTop + PORT_PX];
      const end = [reader.offsetLeft - 2, reader.offsetTop + PORT_PX];
      return track === undefined ? directArrow(start, end) : overheadArrow(start, end, track, this.#trackPx);
    });
    for (const [index, { path }] of this.#arrows.entries()) path.setAttribute("d", shapes[index] + ARROWHEAD);
  }
}

function directArrow([startX, startY], [endX, endY]) {
  return `M${startX} ${startY}C${startX + 30} ${startY} ${endX - 36} ${endY} ${endX - 6} ${endY}H${endX}`;
}

/** It rises in the gap after its source, and comes down in the gap before its reader. */
function overheadArrow([startX, startY], [endX, endY], track, trackPx) {
  const stagger = (track % 3) * 4;
  const [upX, trackY, downX] = [startX + 10 + stagger, 2 + track * trackPx, endX - 14 - stagger];
  const r = CORNER_PX;
  return [
    `M${startX} ${startY}H${upX - r}q${r} 0 ${r} ${-r}`,
    `V${trackY + r}q0 ${-r} ${r} ${-r}`,
    `H${downX - r}q${r} 0 ${r} ${r}`,
    `V${endY - r}q0 ${r} ${r} ${r}H${endX}`,
  ].join("");
}
