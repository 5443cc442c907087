import { existsSync, readdirSync, symlinkSync, utimesSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { newProject, writeFiles } from "./commands.ts";

const IDLE_DRIVER = `
  import { createContext } from "hibana";
  const sc = await createContext({ parallelism: 1, workDir: process.argv[2] });
  await sc.range(0, 1000, 1, 2).persist("EXTERNAL").count();
  console.log("ready");
  setInterval(() => sc, 1000);
`;

const ID = "0123456789abcdef";
const NO_SUCH_PID = 2 ** 30;

const filesIn = (folder: string) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && !entry.parentPath.includes("tsx-"))
    .map((entry) => join(entry.parentPath, entry.name))
    .sort();

function age(path: string, hours: number) {
  const then = new Date(Date.now() - hours * 3_600_000);
  utimesSync(path, then, then);
}

test.each([["tmp"], ["work"]])("in %s, a killed driver's data goes and a long silent one's stays", async (name) => {
  const { launch, hibana, cwd } = newProject({ "driver.mjs": IDLE_DRIVER });
  const folder = join(cwd, name);
  async function startDriver() {
    const driver = launch("run", "driver.mjs", ...(name === "work" ? [folder] : []));
    onTestFinished(() => void driver.child.kill("SIGKILL"));
    await expect.poll(() => driver.output.stdout, { timeout: 60_000 }).toContain("ready");
    return driver;
  }

  const live = await startDriver();
  live.child.kill("SIGSTOP");
  const liveFiles = filesIn(folder);
  for (const file of liveFiles) age(file, 1000);
  const dead = await startDriver();
  dead.child.kill("SIGKILL");
  await dead.ended;
  const allFiles = filesIn(folder);
  expect(allFiles.length).toBeGreaterThan(liveFiles.length);

  expect((await hibana("clean", "--work-dir", "work", "--dry-run")).stdout).toContain("would remove");
  expect(filesIn(folder)).toEqual(allFiles);
  const { status, stdout } = await hibana("clean", "--work-dir", "work");
  expect(status).toBe(0);
  expect(stdout).toMatch(new RegExp(`^removed .* process ${dead.child.pid} has ended$`, "m"));
  expect(stdout).toMatch(new RegExp(`^kept .* process ${live.child.pid} is running$`, "m"));
  expect(filesIn(folder)).toEqual(liveFiles);
});

test.each([
  ["another host", "elsewhere"],
  ["another machine of the same name", hostname()],
])("a driver on %s is dead only after a long silence", async (_, host) => {
  const lease = JSON.stringify({ host, machine: "other", pid: NO_SUCH_PID, aborted: [] });
  const { hibana, cwd } = newProject({ [`work/leases/${ID}`]: lease, [`work/00/${ID}/p0/shuffle-1-1`]: "" });
  age(join(cwd, "work/leases", ID), 23);
  await hibana("clean", "--work-dir", "work");
  expect(filesIn(join(cwd, "work"))).toHaveLength(2);
  await hibana("clean", "--work-dir", "work", "--idle-hours", "22");
  expect(filesIn(join(cwd, "work"))).toEqual([]);
});

test("data without a lease goes, and what only resembles Hibana's stays", async () => {
  const { hibana, cwd, tmp } = newProject({
    "work/notes.txt": "",
    "work/00/photos/p1/a.jpg": "",
    "work/01/aaaaaaaaaaaaaaaa/photo.jpg": "",
    "work/shared/bbbbbbbbbbbbbbbb/contract.pdf": "",
    "work/leases/cccccccccccccccc": "The tenant shall",
    "work/leases/flat.json": JSON.stringify({ host: "a", pid: 1, aborted: [] }),
    "tmp/hibana-work-notes/a.txt": "",
    [`tmp/hibana-work-${ID}/workers/just-started`]: "",
    "precious/a.txt": "",
  });
  symlinkSync(join(cwd, "precious"), join(tmp, "hibana-work-dddddddddddddddd"));
  const others = filesIn(cwd);
  writeFiles(cwd, { [`work/1f/${ID}/p31/rdd-1-1`]: "", [`work/shared/${ID}/attachment-0`]: "" });

  const { stdout } = await hibana("clean", "--work-dir", "work");
  expect(stdout.match(/^removed .*/gm)).toEqual([`removed ${ID} in ${join(cwd, "work")}: its lease is gone`]);
  expect(filesIn(cwd)).toEqual(others);
  expect(existsSync(join(tmp, "hibana-work-dddddddddddddddd"))).toBe(true);
});
