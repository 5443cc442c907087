import { formatCount } from "./amounts.js";

/** A longer error is folded, so that it does not push the rest of the page away. */
const ERROR_CHARS = 1000;

/**
 * Makes an element. Children that are strings become text, and there is no other way in for a job's words.
 * @param {string} tag with its classes, as in `"div.card.wide"`
 * @param {Record<string, unknown>} attributes `on…` adds a listener, and `style` is an object of CSS properties
 * @returns {HTMLElement}
 */
export function element(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const made = document.createElement(name);
  made.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key === "style") for (const entry of Object.entries(value)) made.style.setProperty(...entry);
    else if (key.startsWith("on")) made.addEventListener(key.slice(2), value);
    else if (value !== undefined) made.setAttribute(key, value);
  }
  for (const child of children.flat()) if (child) made.append(child);
  return made;
}

/** @returns {HTMLElement} */
export function button(label, onclick, attributes = {}) {
  return element("button", { type: "button", onclick, ...attributes }, label);
}

/** @returns {HTMLElement} */
export function badge(tone, text, title) {
  return element(`span.badge.${tone}`, { title }, text);
}

/** @returns {HTMLElement} */
export function skewBadge(skew) {
  return badge("warning", `skew ${skewText(skew)}`, "The largest partition's time or input over the median's");
}

/** @returns {string} */
export function skewText(skew) {
  return `${skew < 10 ? skew.toFixed(1) : formatCount(skew)}×`;
}

/** @returns {HTMLElement} */
export function jobLink(id, text) {
  return element("a", { href: `#job-${id}` }, text);
}

/** @returns {HTMLElement} */
export function picker(label, choices, onchange) {
  const options = choices.map((choice) => element("option", {}, choice));
  return element("select", { "aria-label": label, onchange }, options);
}

/** @returns {HTMLElement} */
export function errorText(error) {
  const text = element("pre", {}, error);
  if (error.length <= ERROR_CHARS) return element("div.error-text", {}, text);
  const toggle = button("", () => unfold(toggle.ariaExpanded !== "true"));

  function unfold(isOpen) {
    text.textContent = isOpen ? error : `${error.slice(0, ERROR_CHARS)}…`;
    toggle.textContent = isOpen ? "Show less" : `Show all ${formatCount(error.length)} characters`;
    toggle.ariaExpanded = isOpen;
  }

  unfold(false);
  return element("div.error-text", {}, text, toggle);
}

/** @returns {HTMLElement} */
export function section(title, note, ...content) {
  const heading = element(
    "div.section-head",
    {},
    element("h3", {}, title),
    element("span.muted.section-note", {}, note),
  );
  return element("section", { "aria-label": title }, heading, ...content);
}

/**
 * @param {[label: string, value: string][]} figures
 * @returns {HTMLElement}
 */
export function figureList(className, figures) {
  const entry = ([label, value]) => element("div", {}, element("dt", {}, label), element("dd", {}, value));
  return element(`dl.${className}`, {}, figures.filter(Boolean).map(entry));
}
