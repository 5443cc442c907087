import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium } from "playwright-core";

const NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"];

export function launchChromium(): Promise<Browser> {
  const { CHROME_PATH, PATH = "" } = process.env;
  const onPath = PATH.split(delimiter).flatMap((folder) => NAMES.map((name) => join(folder, name)));
  const executablePath = (CHROME_PATH ? [CHROME_PATH] : onPath).find((path) => existsSync(path));
  if (!executablePath) {
    const looked = CHROME_PATH ? `CHROME_PATH names ${CHROME_PATH}, which does not exist` : "none is on PATH";
    throw new Error(`These tests need Chromium or Chrome, and ${looked}. Install one, or set CHROME_PATH to one.`);
  }
  return chromium.launch({ executablePath });
}
