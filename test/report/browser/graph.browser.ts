import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { newContext, newFolder } from "../../support/contexts.ts";
import { attempt, job, operator, run, stage } from "../records.ts";
import { DESKTOP, open, openFile, PHONE, region, rowsOf, shareInView } from "./pages.ts";

test("every skipped stage is drawn, with its reason", async () => {
  const [sc, path] = [await newContext(), join(newFolder(), "report.html")];
  let pairs = sc.range(0, 20, 1, 2).map((n): [number, number] => [n, 1]);
  for (let round = 0; round < 6; round++) {
    pairs = pairs.map(([key, n]): [number, number] => [key + 1, n]).reduceByKey((a, b) => a + b, 2);
  }
  await pairs.count();
  await pairs.cache().count();
  await pairs.count();
  await sc.writeReport(path);

  const page = await openFile(path, {}, "#job-2");
  const reasons = () => page.locator(".stage.skipped footer").allTextContents();
  const behind = Array(5).fill("Only skipped stages read it");
  expect(await reasons()).toEqual([...behind, "A later RDD was in the cache"]);
  expect(await region(page, "Stage graph").textContent()).toContain("ran 1 stage and skipped 6.");
  expect(await shareInView(page.locator(".stage:not(.skipped)"))).toBe(1);

  await page.getByRole("option", { name: "1 count" }).first().click();
  expect(await reasons()).toEqual([...behind, "Job 0 wrote its shuffle"]);
  await page.getByRole("link", { name: "Job 0" }).press("Enter");
  await expect.poll(() => page.locator("h2").textContent()).toBe("Job 0 count");
  expect(await page.locator(":focus").textContent()).toContain("Job 0 count");
});

/** Follows each arrow, and gives the stages at its ends and any that it crosses. */
async function arrowsOf(page: Page) {
  await page.locator(".graph path[d]").first().waitFor({ state: "attached" });
  return page.locator(".graph").evaluate((graph) => {
    const cards = [...graph.querySelectorAll<HTMLElement>(".stage")].map((card) => {
      const { offsetLeft: left, offsetTop: top, offsetWidth, offsetHeight } = card;
      return { id: card.dataset.stage, left, top, right: left + offsetWidth, bottom: top + offsetHeight };
    });
    const cardAt = (x: number, y: number) =>
      cards.find(({ left, right, top, bottom }) => x > left + 0.5 && x < right - 0.5 && y > top && y < bottom)?.id;
    return [...graph.querySelectorAll("path")].map((path) => {
      const points = Array.from({ length: path.getTotalLength() / 4 }, (_, step) => path.getPointAtLength(4 * step));
      const [start, end] = [points[0], points[points.length - 1]];
      const crossed = points.map(({ x, y }) => (y < 0 ? "the edge" : cardAt(x, y))).find(Boolean);
      const ends = `${cardAt(start.x - 9, start.y)} to ${cardAt(end.x + 12, end.y)}`;
      return crossed ? `${ends} across ${crossed}` : ends;
    });
  });
}

test("no arrow runs behind a card, however many columns it spans", async () => {
  const parents = [[], [0], [], [1, 2], [0, 3], [2], [1, 4, 5], [0, 3, 6], [2, 7]];
  const operators = (id: number) => Array((id * 5) % 14).fill(operator("map"));
  const stages = parents.map((ids, id) => stage({ id, parents: ids, operators: operators(id) }));
  const page = await open(run([job({ stages })]));
  const expected = parents.flatMap((ids, id) => ids.map((parent) => `${parent} to ${id}`)).sort();
  expect((await arrowsOf(page)).sort()).toEqual(expected);

  await page.locator('[data-stage="2"] summary').click();
  await expect.poll(async () => (await arrowsOf(page)).sort()).toEqual(expected);
  await page.locator('[data-stage="0"]').hover();
  expect(await page.locator("path.highlighted").count()).toBe(3);
});

test.each([DESKTOP, PHONE])("the stage that failed in a long chain is in view, at $viewport.width px", async (size) => {
  const failure = attempt({ status: "failed", error: "Error: no" });
  const attemptsOf = (id: number) => ({ 3: [failure, attempt()], 40: [failure] })[id] ?? [attempt()];
  const stages = Array.from({ length: 60 }, (_, id) => stage({ id, parents: [id - 1], attempts: attemptsOf(id) }));
  const page = await open(run([job({ status: "failed", error: "Error: no", stages })]), size);
  await page.locator(".graph-frame").scrollIntoViewIfNeeded();
  expect(await page.locator(".stage.failed").getAttribute("data-stage")).toBe("40");
  expect(await shareInView(page.locator(".stage.failed"))).toBe(1);
  expect(await rowsOf(page, "Stages").locator(".stage-name").allTextContents()).toContain("40 count");
  expect(await rowsOf(page, "Tasks").locator(".badge").allTextContents()).toEqual(["failed", "failed"]);
});
