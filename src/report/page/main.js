import { formatCount, formatDuration, formatUsd } from "./amounts.js";
import { button, element, figureList } from "./elements.js";
import { mostOf, sumOf } from "./figures.js";
import { JobHistory } from "./job-history.js";
import { JobList } from "./job-list.js";
import { JobView } from "./job-view.js";
import { streamSection } from "./stream-view.js";

function showRun({ heading, jobs, streams = [] }) {
  const jobSlot = element("div", {}, element("p.muted", {}, "This run had no jobs."));
  const content = element("main", {}, streams.map(streamSection), jobSlot);
  const visits = new JobHistory(jobs, showJob);
  const list = new JobList(jobs, { onChoose: (job, how) => visits.visit(job, how), onEnter: () => view?.focus() });
  let view;

  function showJob(job) {
    const hadFocus = jobSlot.contains(document.activeElement);
    view = new JobView(job, jobs);
    jobSlot.replaceChildren(view.element);
    document.title = `Job ${job.id} ${job.action} · ${heading.program} · Hibana`;
    content.scrollTop = 0;
    list.mark(job);
    view.reveal();
    if (hadFocus) view.focus();
  }

  const themeSwitch = themeButton(() => view?.themeChanged());
  document.title = `${heading.program} · Hibana`;
  document.body.append(runHeader(heading, jobs, streams, themeSwitch), list.element, content);
  if (jobs.length > 0) visits.start(mostTellingJob(jobs));
}

/** The last that went wrong, or else the slowest. */
function mostTellingJob(jobs) {
  const longestMs = mostOf(jobs, ({ durationMs }) => durationMs);
  return (
    jobs.findLast(({ status }) => status !== "succeeded") ?? jobs.find(({ durationMs }) => durationMs === longestMs)
  );
}

function runHeader({ program, backend, parallelism, startedAt }, jobs, streams, themeSwitch) {
  const failed = jobs.filter(({ status }) => status === "failed").length;
  const dropped = streams.map((stream) => stream.dropped);
  const costUsd = sumOf([...jobs, ...dropped], (each) => each.costUsd);
  const when = new Date(startedAt).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  return element(
    "header",
    {},
    element("h1", {}, element("span.brand", {}, "Hibana"), " ", program),
    element("span.muted", {}, `${backend} · up to ${formatCount(parallelism)} at once · ${when}`),
    figureList("totals", [
      ["Jobs", formatCount(jobs.length + sumOf(dropped, (each) => each.jobs))],
      failed > 0 && ["Failed", formatCount(failed)],
      ["Tasks", formatCount(sumOf([...jobs, ...dropped], (each) => each.tasksRun))],
      ["Time", formatDuration(mostOf(jobs, (job) => job.startedAt + job.durationMs - startedAt))],
      costUsd > 0 && ["Cost", formatUsd(costUsd)],
    ]),
    themeSwitch,
  );
}

/** The page follows the system's theme, or the opposite one after a press. */
function themeButton(onChange) {
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
  const toggle = button("", () => apply(document.documentElement.style.colorScheme !== "dark"));

  function apply(dark) {
    document.documentElement.style.colorScheme = dark ? "dark" : "light";
    toggle.textContent = dark ? "Light theme" : "Dark theme";
    onChange();
  }

  systemIsDark.addEventListener("change", ({ matches }) => apply(matches));
  apply(systemIsDark.matches);
  return toggle;
}

showRun(JSON.parse(document.getElementById("record").textContent));
