import { join } from "node:path";
import { expect, test } from "vitest";
import { newContext, newFolder } from "../../support/contexts.ts";
import { attempt, job, largeLambdaJob, operator, run, stage } from "../records.ts";
import { open, openFile, PHONE, picture, region, rowsOf, shareInView, storedRecord } from "./pages.ts";

test("a real run shows cached, checkpointed and skipped parts, with their lines", async () => {
  const [sc, folder] = [await newContext(), newFolder()];
  sc.setCheckpointDir(join(folder, "checkpoints"));
  const grouped = sc
    .range(0, 99, 1, 2)
    .keyBy((n) => n % 3)
    .groupByKey(2);
  const kept = grouped
    .mapValues((all) => all.length)
    .setName("sizes")
    .cache();
  await kept.count();
  await kept.values().checkpoint().repartition(3).collect();
  await sc.writeReport(join(folder, "report.html"));

  const page = await openFile(join(folder, "report.html"), {}, "#job-1");
  const cards = await page.locator(".stage").allTextContents();
  expect(cards).toHaveLength(3);
  expect(cards[0]).toMatch(/groupByKeyskipped.*keyByreport.browser.ts:\d+/);
  expect(cards[1]).toMatch(/sizesfrom cache.*values.*checkpoint.*2 of 2 tasks/);
  expect(await page.locator(".stage s").allTextContents()).toEqual(["groupByKey"]);
  await expect.poll(() => page.locator(".graph path[d]").count()).toBe(2);
  expect(await page.locator(".tiles").textContent()).toContain("Cache hits2 of 2");
  expect(await rowsOf(page, "Tasks").count()).toBe(5);
});

test("names and errors stay text, and the policy stops other scripts", async () => {
  const text = `</script><img src=x onerror="window.ran=1"><!--<script>`;
  const attempts = [attempt({ status: "failed", error: text })];
  const stages = [stage({ name: text, attempts, operators: [operator(text, { name: text, site: text })] })];
  const failed = job({ action: text, site: text, status: "failed", error: text, stages, checkpointsReused: [text] });
  const page = await open(run([failed], text));
  for (const place of ["h1", "h2", ".error", ".job", ".reused", ".rdd-name", ".row-error"]) {
    expect(await page.locator(place).textContent()).toContain(text);
  }
  await page.locator("canvas").press("Home");
  expect(await page.locator(".detail").textContent()).toContain(text);
  expect(await page.locator("img").count()).toBe(0);
  page.removeAllListeners("console");
  await expect(page.evaluate("document.body.innerHTML = '<b>'")).rejects.toThrow(/TrustedHTML/);
});

test("10,000 tasks: skew, cost, troubled attempts, sorting and paging", async () => {
  const page = await open(run([largeLambdaJob()]));
  expect(await rowsOf(page, "Stages").first().textContent()).toMatch(/reduceByKey8,0001.*3\.0 s2\.3×/);
  expect(await region(page, "Cost by stage").textContent()).toMatch(/add \$0\.0010.*\$0\.31.*\$0\.12/);
  const tasks = region(page, "Tasks");
  await tasks.getByRole("button", { name: "Next" }).click();
  expect(await tasks.getByRole("status").textContent()).toBe("16–30 of 10,002");
  await tasks.getByRole("button", { name: "Duration" }).click();
  const [slowest, next] = await rowsOf(page, "Tasks").allTextContents();
  expect([slowest, next]).toEqual([expect.stringContaining("superseded"), expect.stringContaining("retry")]);
  await tasks.getByRole("combobox").selectOption("Failed");
  expect(await rowsOf(page, "Tasks").allTextContents()).toEqual([
    expect.stringContaining("failed"),
    "Error: timed out",
  ]);
  expect(await tasks.locator("th[aria-sort]").textContent()).toBe("Duration");
  expect(await page.locator("*").count()).toBeLessThan(1000);
});

test("the timeline answers to keys and to the pointer", async () => {
  const page = await open(run([largeLambdaJob()]));
  await page.getByLabel("Stage to show").selectOption("1 reduceByKey");
  const [canvas, detail] = [page.locator("canvas"), page.locator(".detail")];
  await canvas.press("ArrowRight");
  expect(await detail.textContent()).toMatch(/partition 0 · lane 0 .* cold start/);
  await canvas.press("End");
  expect(await detail.textContent()).toMatch(/partition 7999 · lane 6 .* speculative copy/);
  const whole = await picture(page);
  await canvas.press("+");
  expect(await picture(page)).not.toBe(whole);
  await canvas.press("0");
  expect(await picture(page)).toBe(whole);
  await canvas.hover({ position: { x: 200, y: 40 } });
  expect(await detail.textContent()).toContain("lane 0");
});

test("1,000 jobs: it opens on the failed one, and keys and the filter reach the others", async () => {
  const jobs = Array.from({ length: 1000 }, (_, id) => job({ id, status: id === 700 ? "failed" : "succeeded" }));
  const page = await open(run(jobs));
  const [title, list] = [page.locator("h2"), page.getByRole("listbox")];
  expect(await title.textContent()).toBe("Job 700 count");
  await list.press("ArrowDown");
  await page.reload();
  expect(await title.textContent()).toBe("Job 701 count");
  await page.getByRole("searchbox").fill("999");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Home");
  expect([await title.textContent(), await list.getByRole("option").count()]).toEqual(["Job 999 count", 1]);
});

test("the theme follows the system and the button, in the timeline too", async () => {
  const page = await open(run([job()]), { colorScheme: "dark" });
  const background = () => page.evaluate("getComputedStyle(document.body).backgroundColor");
  expect(await background()).toBe("rgb(16, 18, 22)");
  await page.locator("canvas").press("0");
  const dark = await picture(page);
  await page.getByRole("button", { name: "Light theme" }).click();
  expect(await background()).toBe("rgb(245, 246, 248)");
  expect(await picture(page)).not.toBe(dark);
});

test("a chain of 2,000 stages fits a phone's width", async () => {
  const stages = Array.from({ length: 2000 }, (_, id) => stage({ id, parents: [id - 1] }));
  const page = await open(run([job({ stages })]), PHONE);
  expect(await page.locator(".column").count()).toBe(2000);
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(375);
});

test.each([
  ["no jobs", run([]), "This run had no jobs."],
  ["no stages", run([job({ stages: [] })]), "This job ran no tasks."],
  ["no attempts", run([job({ status: "running", stages: [stage({ attempts: [] })] })]), "unfinished"],
])("a run with %s", async (_, record, words) => {
  const text = await (await open(record)).locator("main").textContent();
  expect(text).toContain(words);
  expect(text).not.toMatch(/NaN|undefined|Infinity/);
});

test("a stored record of format 1 is drawn", async () => {
  const page = await open(await storedRecord("run-1.json"));
  expect(await rowsOf(page, "Tasks").count()).toBe(2);
});

test("a task with no time of its own shows what its invocation allows", async () => {
  const attempts = [
    attempt({ partition: 0, endMs: 2000, durationMs: 500 }),
    attempt({ partition: 1, endMs: 2000, status: "failed" }),
    attempt({ partition: 2, lane: 1, endMs: 700 }),
  ];
  const page = await open(run([job({ stages: [stage({ attempts })] })]));
  const times = await rowsOf(page, "Tasks").locator("td:nth-child(3)").allTextContents();
  expect(times).toEqual(["500 ms", "≤ 1.5 s", "700 ms"]);
});

test("the record at which a task failed stays out of the page", async () => {
  const [sc, path] = [await newContext({ maxAttempts: 1 }), join(newFolder(), "report.html")];
  const failing = sc.parallelize([{ card: "private-4111" }]).map(() => {
    throw new Error("declined");
  });
  await expect(failing.count()).rejects.toMatchObject({ record: { card: "private-4111" } });
  await sc.writeReport(path);
  const html = await (await openFile(path)).content();
  expect(html).toContain("declined");
  expect(html).not.toContain("private-4111");
});

test("at a phone's width, every error can be read whole", async () => {
  const error = `Error: refused https://example.com/${"a1".repeat(60)} ${"because of this ".repeat(20)}`;
  const stages = [stage({ attempts: [attempt({ status: "failed", error }), attempt({ partition: 1 })] })];
  const batch = { id: 0, status: "failed", error, files: 1, bytes: 1, durationMs: 1, costUsd: 0, lateRecords: 0 };
  const batches = [{ ...batch, backlog: { files: 0 }, states: [], jobs: [0] }];
  const totals = { batches: 0, files: 0, bytes: 0, lateRecords: 0, jobs: 0, tasksRun: 0, costUsd: 0 };
  const streams = [{ dir: "out", totals, dropped: totals, waitingFor: [], batches }];
  const page = await open({ ...run([job({ status: "failed", error, stages })]), streams }, PHONE);
  expect(await shareInView(page.locator(".error"))).toBe(1);
  await page.locator("canvas").press("Home");

  const places = await page.locator("pre").all();
  expect(places).toHaveLength(4);
  for (const place of places) {
    await place.evaluate((pre) => scrollBy(0, pre.getBoundingClientRect().top - 10));
    expect(await place.textContent()).toBe(error);
    expect(await shareInView(place)).toBe(1);
    expect(await place.evaluate((pre) => pre.scrollWidth - pre.clientWidth)).toBe(0);
  }
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(375);
});

test("a very long error is folded until it is asked for", async () => {
  const error = `${"x ".repeat(2000)}the end`;
  const page = await open(run([job({ status: "failed", error })]));
  expect(await page.locator(".error").textContent()).not.toContain("the end");
  await page.getByRole("button", { name: "Show all 4,007 characters" }).press("Enter");
  expect(await page.locator(".error pre").textContent()).toBe(error);
});

test("a stream's batches are listed newest first, with links to their jobs", async () => {
  const [sc, folder] = [await newContext(), newFolder()];
  await sc.parallelize([0, 120_000], 2).saveAsTextFile(join(folder, "in"));
  const dir = join(folder, "stream");
  await sc.stream({ dir, input: join(folder, "in"), maxFiles: 1 }, (batch) => {
    const triples = sc.textFile(batch.files).map((line): [string, number, number] => ["k", Number(line), 1]);
    batch.reduceByWindow("minutes", triples, (a, b) => a + b, { size: "1m", lateness: 0 });
  });
  await sc.writeReport(join(folder, "report.html"));

  const page = await openFile(join(folder, "report.html"));
  const rows = rowsOf(page, `Stream ${dir}`);
  expect(await rows.allTextContents()).toEqual([
    expect.stringMatching(/^1committed.*minutes: 1970-01-01T00:02:00Z/),
    expect.stringMatching(/^0committed/),
  ]);
  await rows.last().getByRole("link").click();
  await expect.poll(() => page.locator(".job-view").textContent()).toContain("reduceByWindow");
});
