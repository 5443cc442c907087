import { formatCount, formatDuration, formatUsd } from "./amounts.js";
import { badge, element, picker, skewBadge } from "./elements.js";
import { mostOf, stagesWithFigures, statusText, sumOf } from "./figures.js";

const JOB_ORDERS = {
  "Oldest first": (a, b) => a.id - b.id,
  "Newest first": (a, b) => b.id - a.id,
  "Slowest first": (a, b) => b.durationMs - a.durationMs,
  "Costliest first": (a, b) => b.costUsd - a.costUsd,
};
const KEY_STEPS = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: Infinity, Home: -Infinity };

/** The jobs to choose from. It is one stop for the Tab key however long it is; the arrow keys move within it. */
export class JobList {
  #jobs;
  #options = new Map();
  #list;
  #noMatch = element("p.muted", { role: "status" });
  #current;
  #listener;
  /** @type {HTMLElement} */
  element;

  /** @param {{ onChoose(job: object, how: { byKey: boolean }): void, onEnter(): void }} listener */
  constructor(jobs, listener) {
    this.#jobs = jobs;
    this.#listener = listener;
    for (const job of jobs) this.#options.set(job, this.#optionFor(job));
    const listbox = { role: "listbox", tabindex: 0, "aria-label": "Jobs", onkeydown: (event) => this.#onKey(event) };
    this.#list = element("div.job-list", listbox, [...this.#options.values()]);
    const filter = element("input", {
      type: "search",
      placeholder: "Filter jobs",
      "aria-label": "Filter jobs by action, line, status or mark",
      oninput: () => this.#filter(filter.value),
      onkeydown: (event) => this.#onFilterKey(event),
    });
    const hasCosts = jobs.some(({ costUsd }) => costUsd > 0);
    const orders = Object.keys(JOB_ORDERS).filter((name) => hasCosts || name !== "Costliest first");
    const order = picker("Order of jobs", orders, () => this.#sort(JOB_ORDERS[order.value]));
    this.element = element("nav", {}, element("div.job-tools", {}, order, filter), this.#list, this.#noMatch);
  }

  mark(job) {
    this.#options.get(this.#current)?.setAttribute("aria-selected", false);
    this.#current = job;
    const option = this.#options.get(job);
    option.setAttribute("aria-selected", true);
    this.#list.setAttribute("aria-activedescendant", option.id);
    option.scrollIntoView({ block: "nearest" });
  }

  #optionFor(job) {
    const { id, action, site, status, durationMs, costUsd } = job;
    const onclick = () => this.#listener.onChoose(job, { byKey: false });
    const marks = jobMarks(job);
    return element(
      "div.job",
      { role: "option", id: `option-${id}`, "aria-selected": false, onclick },
      element("i.dot", { "data-status": status, role: "img", "aria-label": statusText(status) }),
      element("span.title", { title: action }, element("span.muted", {}, `${id} `), action),
      element("span.muted.amount", {}, formatDuration(durationMs)),
      element("code", { title: site }, site),
      costUsd > 0 && element("span.muted.amount", {}, formatUsd(costUsd)),
      marks.length > 0 && element("span.job-marks", {}, marks),
    );
  }

  #sort(order) {
    this.#jobs = [...this.#options.keys()].sort(order);
    for (const job of this.#jobs) this.#list.append(this.#options.get(job));
    this.#list.scrollTop = 0;
  }

  #filter(text) {
    const words = text.toLowerCase().split(/\s+/);
    for (const [{ id, action, site = "", status }, option] of this.#options) {
      const marks = option.querySelector(".job-marks")?.textContent ?? "";
      const description = `${id} ${action} ${site} ${statusText(status)} ${marks}`.toLowerCase();
      option.hidden = !words.every((word) => description.includes(word));
    }
    this.#noMatch.textContent = this.#shownJobs().length > 0 ? "" : "No job matches.";
  }

  #shownJobs() {
    return this.#jobs.filter((job) => !this.#options.get(job).hidden);
  }

  #onFilterKey(event) {
    const [first] = this.#shownJobs();
    if (!first || (event.key !== "ArrowDown" && event.key !== "Enter")) return;
    event.preventDefault();
    this.#list.focus();
    this.#listener.onChoose(first, { byKey: true });
  }

  #onKey(event) {
    if (event.key === "Enter") this.#listener.onEnter();
    const [step, jobs] = [KEY_STEPS[event.key], this.#shownJobs()];
    if (!step || jobs.length === 0) return;
    event.preventDefault();
    const index = Math.max(0, Math.min(jobs.length - 1, jobs.indexOf(this.#current) + step));
    this.#listener.onChoose(jobs[index], { byKey: true });
  }
}

function jobMarks(job) {
  const stages = stagesWithFigures(job);
  const retries = sumOf(stages, ({ tasks }) => tasks.filter(({ retry }) => retry).length);
  const skew = mostOf(stages, ({ notableSkew }) => notableSkew);
  return [
    job.status !== "succeeded" && badge(job.status === "failed" ? "failed" : "warning", statusText(job.status)),
    retries > 0 && badge("warning", `${formatCount(retries)} retried`, "Attempts that followed a failed one"),
    skew > 0 && skewBadge(skew),
  ].filter(Boolean);
}
