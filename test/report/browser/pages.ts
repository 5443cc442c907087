import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Browser, BrowserContextOptions, Locator, Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { saveReport } from "../../../src/report/html-report.ts";
import { type RunRecord, readRunRecord } from "../../../src/report/run-record.ts";
import { newFolder } from "../../support/contexts.ts";
import { launchChromium } from "./chromium.ts";

let browser: Browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser?.close());

/** Opens a report offline. The test fails if the page has an error or asks for anything but itself. */
export async function openFile(path: string, options: BrowserContextOptions = {}, hash = "") {
  const page = await browser.newPage({ offline: true, ...options });
  const url = pathToFileURL(path).href;
  const problems: string[] = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => problems.push(message.text()));
  page.on("request", (request) => request.url().startsWith(url) || problems.push(request.url()));
  onTestFinished(async () => {
    await page.close();
    expect(problems).toEqual([]);
  });
  await page.goto(url + hash);
  return page;
}

export async function open(record: RunRecord, options?: BrowserContextOptions, hash?: string) {
  const path = join(newFolder(), "report.html");
  await saveReport(record, path);
  return openFile(path, options, hash);
}

export const region = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
export const rowsOf = (page: Page, name: string) => region(page, name).locator("tbody tr");
export const picture = (page: Page) => page.locator("canvas").evaluate((canvas) => canvas.toDataURL());

export const PHONE = { viewport: { width: 375, height: 700 } };
export const DESKTOP = { viewport: { width: 1280, height: 720 } };

export const storedRecord = (name: string) => readRunRecord(new URL(`../fixtures/${name}`, import.meta.url).pathname);

/** The share of an element that is on the screen, after all that scrolls has clipped it. */
export async function shareInView(locator: Locator): Promise<number> {
  const share = await locator.evaluate(
    (element) =>
      new Promise<number>((resolve) => {
        new IntersectionObserver(([entry]) => resolve(entry.intersectionRatio)).observe(element);
      }),
  );
  return Math.round(share * 100) / 100;
}
