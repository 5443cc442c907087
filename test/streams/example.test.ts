import { writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { ROOT, succeed } from "../cli/commands.ts";
import { newContext, newFolder } from "../support/contexts.ts";

const view = (time: string, page: string) => `203.0.113.7 - ada [${time} +0000] "GET ${page} HTTP/1.1" 200 5120\n`;

test("the example turns gzipped logs into hourly totals in partitioned Parquet", async () => {
  const [logs, lake, sc] = [newFolder(), newFolder(), await newContext()];
  const command = [process.execPath, "--import", "tsx", "examples/hourly-totals.ts", logs, lake];
  const first = [
    view("01/Mar/2026:23:15:00", "/"),
    view("01/Mar/2026:23:45:00", "/"),
    view("02/Mar/2026:00:20:00", "/a"),
  ];
  writeFileSync(`${logs}/1.log.gz`, gzipSync(`${first.join("")}cut short`));
  await succeed(command, { cwd: ROOT });
  writeFileSync(`${logs}/2.log.gz`, gzipSync(view("01/Mar/2026:23:59:00", "/") + view("02/Mar/2026:00:30:00", "/a")));
  expect(await succeed([...command, "flush"], { cwd: ROOT })).toMatch(/New files: 1\..*: 1\./);

  expect(await sc.parquetFile(`${lake}/hourly`).collect()).toEqual([
    { day: "2026-03-01", hour: new Date("2026-03-01T23:00Z"), page: "/", views: 2 },
    { day: "2026-03-02", hour: new Date("2026-03-02T00:00Z"), page: "/a", views: 2 },
  ]);
  expect(await sc.jsonFile(`${lake}/late`).collect()).toEqual([{ page: "/", time: "2026-03-01T23:59:00.000Z" }]);
});
