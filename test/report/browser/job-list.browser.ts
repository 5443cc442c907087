import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { emptyMetrics } from "../../../src/plan/task-outcome.ts";
import { attempt, job, largeLambdaJob, run, stage } from "../records.ts";
import { DESKTOP, open, PHONE, shareInView } from "./pages.ts";

const title = (page: Page) => page.locator("h2").textContent();
const choose = (page: Page, id: number) => page.locator(`#option-${id}`).click();
const listed = async (page: Page) =>
  (await page.locator(".job:visible .title").allTextContents()).map((text) => Number.parseInt(text, 10));
const jobOf = (id: number, attempts) => job({ id, stages: [stage({ attempts })] });
const timed = (...times: number[]) => times.map((durationMs, partition) => attempt({ partition, durationMs }));

test.each([DESKTOP, PHONE])(
  "a job opens on its error wherever the last was left, at $viewport.width px",
  async (size) => {
    const failed = { ...largeLambdaJob(), id: 1, status: "failed", error: "Error: no" } as const;
    const page = await open(run([largeLambdaJob(), failed]), size, "#job-0");
    const scrollToEnd = () => page.getByRole("button", { name: "Next" }).scrollIntoViewIfNeeded();
    await scrollToEnd();
    await choose(page, 1);
    expect(await shareInView(page.locator(".error"))).toBe(1);

    await page.locator("section").last().scrollIntoViewIfNeeded();
    expect(await shareInView(page.locator("h2"))).toBe(0);
    await page.goBack();
    await expect.poll(() => title(page)).toBe("Job 0 count");
    expect(await shareInView(page.locator("h2"))).toBe(1);
  },
);

test("Back and Forward move between jobs, and a run of key presses is one step", async () => {
  const page = await open(run([0, 1, 2, 3, 4].map((id) => job({ id }))));
  await choose(page, 1);
  await choose(page, 1);
  for (let press = 0; press < 3; press++) await page.keyboard.press("ArrowDown");
  expect(await title(page)).toBe("Job 4 count");
  for (const [move, id] of [
    ["goBack", 1],
    ["goBack", 0],
    ["goForward", 1],
    ["goForward", 4],
  ] as const) {
    await page[move]();
    await expect.poll(() => title(page)).toBe(`Job ${id} count`);
    expect(await page.locator(".job[aria-selected=true]").getAttribute("id")).toBe(`option-${id}`);
  }
});

test("the list marks retries, and skew that is large enough to matter", async () => {
  const reading = (recordsRead: number, partition: number) =>
    attempt({ partition, metrics: { ...emptyMetrics(), recordsRead } });
  const failure = attempt({ status: "failed" });
  const page = await open(
    run([
      jobOf(0, timed(1, 1, 40)),
      jobOf(1, timed(100, 100, 1500)),
      jobOf(2, [failure, failure, attempt()]),
      jobOf(3, [1000, 1000, 500_000].map(reading)),
      jobOf(4, timed(5000, 5000, 9000)),
    ]),
  );
  const marks = [0, 1, 2, 3, 4].map((id) => page.locator(`#option-${id} .badge`).allTextContents());
  expect(await Promise.all(marks)).toEqual([[], ["skew 15×"], ["2 retried"], ["skew 500×"], []]);
  await page.getByRole("searchbox").fill("skew count");
  expect(await listed(page)).toEqual([1, 3]);
  await page.getByRole("searchbox").fill("nothing");
  expect(await page.locator("nav").getByRole("status").textContent()).toBe("No job matches.");
});

test("the list sorts by time and by cost, and the keys follow its order", async () => {
  const figures = [
    [20, 3],
    [900, 1],
    [50, 2],
  ];
  const page = await open(run(figures.map(([durationMs, costUsd], id) => job({ id, durationMs, costUsd }))));
  await page.getByLabel("Order of jobs").selectOption("Costliest first");
  expect(await listed(page)).toEqual([0, 2, 1]);
  await page.getByLabel("Order of jobs").selectOption("Slowest first");
  expect(await listed(page)).toEqual([1, 2, 0]);

  await page.getByRole("searchbox").press("ArrowDown");
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  expect(await page.locator(":focus h2").textContent()).toBe("Job 2 count");
});
