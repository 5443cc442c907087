import { formatDuration } from "./amounts.js";
import { element } from "./elements.js";
import { statusText } from "./figures.js";

/** The jobs to choose from. It is one stop for the Tab key however long it is; the arrow keys move within it. */
export class JobList {
  #options = new Map();
  #list;
  #current;
  #onChoose;
  /** @type {HTMLElement} */
  element;

  constructor(jobs, onChoose) {
    this.#onChoose = onChoose;
    for (const job of jobs) this.#options.set(job, this.#optionFor(job));
    const listbox = { role: "listbox", tabindex: 0, "aria-label": "Jobs", onkeydown: (event) => this.#onKey(event) };
    this.#list = element("div.job-list", listbox, [...this.#options.values()]);
    const filter = element("input", {
      type: "search",
      placeholder: "Filter jobs",
      "aria-label": "Filter jobs by action, line or status",
      oninput: () => this.#filter(filter.value.toLowerCase()),
    });
    this.element = element("nav", {}, filter, this.#list);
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
    const { id, action, site, status, durationMs } = job;
    return element(
      "div.job",
      { role: "option", id: `option-${id}`, "aria-selected": false, onclick: () => this.#onChoose(job) },
      element("i.dot", { "data-status": status, role: "img", "aria-label": statusText(status) }),
      element("span.title", {}, element("span.muted", {}, `${id} `), action),
      element("span.muted", {}, status === "succeeded" ? formatDuration(durationMs) : statusText(status)),
      element("code", {}, site),
    );
  }

  #filter(words) {
    for (const [{ id, action, site = "", status }, option] of this.#options) {
      option.hidden = !`${id} ${action} ${site} ${statusText(status)}`.toLowerCase().includes(words);
    }
  }

  #onKey(event) {
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: Infinity, Home: -Infinity }[event.key];
    const jobs = [...this.#options].filter(([, option]) => !option.hidden).map(([job]) => job);
    if (!step || jobs.length === 0) return;
    event.preventDefault();
    this.#onChoose(jobs[Math.max(0, Math.min(jobs.length - 1, jobs.indexOf(this.#current) + step))]);
  }
}
