import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { attempt, job, largeLambdaJob, run, stage } from "../records.ts";
import { DESKTOP, open, PHONE, region, rowsOf, shareInView, storedRecord } from "./pages.ts";

const FIRST_ROW_Y = 30;
const LABELS_PX = 56;

/** The stretches of one colour along a line of the canvas, leaving out the background. */
async function barsAlong(page: Page, line: [x: number, y: number, width: number, height: number]) {
  await page.locator("canvas").press("0");
  return page.locator("canvas").evaluate((canvas: HTMLCanvasElement, [x, y, width, height]) => {
    const { data } = canvas.getContext("2d").getImageData(x, y, width, height);
    const isBlue = (at: number) => data[at + 2] - data[at] > 50;
    const startsBar = (at: number) => isBlue(at) && (!isBlue(at - 4) || Math.abs(data[at] - data[at - 4]) > 40);
    return Array.from({ length: data.length / 4 }, (_, pixel) => 4 * pixel).filter(startsBar).length;
  }, line);
}

test.each([
  { bars: 40, overlapMs: 0, size: DESKTOP },
  { bars: 40, overlapMs: 5, size: DESKTOP },
  { bars: 200, overlapMs: 0, size: PHONE },
])("$bars bars in a row, overlapping by $overlapMs ms, can be told apart", async ({ bars, overlapMs, size }) => {
  const attempts = Array.from({ length: bars }, (_, partition) =>
    attempt({ partition, startMs: partition * 30, endMs: (partition + 1) * 30 + overlapMs }),
  );
  const page = await open(run([job({ stages: [stage({ attempts })] })]), size);
  expect(await barsAlong(page, [LABELS_PX, FIRST_ROW_Y, size.viewport.width, 1])).toBe(bars);
});

test("of 1,000 functions, one lane can be chosen, and its bars told apart", async () => {
  const page = await open(run([largeLambdaJob()]), DESKTOP);
  await page.getByLabel("Lane to show").selectOption("Lane 3");
  expect(await barsAlong(page, [150, 0, 1, 600])).toBeGreaterThanOrEqual(120);
  expect(await region(page, "Tasks").textContent()).toMatch(/Lane 3.*1–15 of 1,250/);
});

test.each([DESKTOP, PHONE])("a Lambda run on 24 lanes shows its costs, at $viewport.width px", async (size) => {
  const page = await open(await storedRecord("run-2.json"), size);
  expect(await page.locator("header").textContent()).toMatch(/lambda.*Cost\$0\.023/);
  expect(await page.locator(".job .amount").allTextContents()).toEqual(["1 min 28 s", "$0.022", "4.5 s", "$0.00017"]);
  const costs = await rowsOf(page, "Cost by stage").first().locator("td").allTextContents();
  expect(costs).toEqual(["1 reduceByKey", "$0.022", "", "24", "24", "1,669", "54", "24"]);
  expect(await region(page, "Cost by stage").textContent()).toContain("requests add $0.000010.");
  expect(await page.getByLabel("Lane to show").locator("option").count()).toBe(1 + 24);
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(size.viewport.width);
});

test("the line that describes a bar stays in view under a tall timeline", async () => {
  const page = await open(await storedRecord("run-2.json"), DESKTOP);
  await page.locator("canvas").hover({ position: { x: 200, y: FIRST_ROW_Y } });
  expect(await page.locator(".detail").textContent()).toContain("partition 0 · lane 0");
  expect(await shareInView(page.locator(".detail"))).toBe(1);
});

test("a slow task that shared its invocation is found by sorting, and on its bar", async () => {
  const page = await open(await storedRecord("run-2.json"), DESKTOP, "#job-1");
  await page.locator("canvas").press("Home");
  expect(await page.locator(".detail").textContent()).toMatch(/partition 9 and 9 more · .* the task took 1\.6 s/);
  await page.getByLabel("Lane to show").selectOption("Lane 0");
  await region(page, "Tasks").getByRole("button", { name: "Duration" }).click();
  const cells = await rowsOf(page, "Tasks").first().locator("td").allTextContents();
  expect(cells.slice(0, 3)).toEqual(["2 sum", "9", "1.6 s"]);
});
