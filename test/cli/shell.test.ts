import { spawn } from "node:child_process";
import { once } from "node:events";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { CLI, newProject, ROOT, start } from "./commands.ts";

function shell(input: string, files = {}) {
  const project = newProject(files);
  for (const name of ["dayjs", "lodash"]) {
    symlinkSync(join(ROOT, "node_modules", name), join(project.cwd, "node_modules", name));
  }
  return start([process.execPath, CLI, "shell"], { ...project, input }).ended;
}

test("functions typed into the shell ship, each line waits for the last, and an error ends a piped script", async () => {
  const lines = [
    "const factor = await sc.range(0, 3).count()",
    "function scale(x) {",
    "  return x * factor;",
    "}",
    "await sc.range(0, 4).map(scale).collect()",
    "await sc.textFile('absent').count()",
    "'not reached'",
  ];
  const ended = await shell(lines.join("\n"));
  expect(ended).toEqual({ status: 1, stdout: "[ 0, 3, 6, 9 ]\n", stderr: expect.stringContaining("No file matches") });
});

test("it takes TypeScript, over several lines", async () => {
  const ended = await shell(`interface Row {
      n: number;
    }
    type Size =
      | "small"
      | "large";
    enum Color { Red, Green = 5 }
    const same = <T>(value: T): T => value;
    class Point {
      constructor(readonly x: number, private y = 2) {}
      get sum(): number { return this.x + this.y; }
    }
    const sums = sc.parallelize<Row>([{ n: 1 }, { n: 2 }])
      // Each row becomes a point.
      .map((row: Row) => new Point(same(row.n) + Color.Green))
      .map((point) => point.sum);
    await sums.collect()
    export const count: number = await sums.count();
    { count,
      size: "small" as Size,
    }
    \`a
    b\`
    /* a comment
    */ Color[5]`);
  const stdout = "[ 8, 9 ]\n{ count: 2, size: 'small' }\n'a\\n    b'\n'Green'\n";
  expect(ended).toEqual({ status: 0, stdout, stderr: "" });
});

test("packages, Node's modules and the user's TypeScript files can be imported, and their functions ship", async () => {
  const ended = await shell(
    `import { camelCase } from "lodash";
    import * as path from "node:path";
    import { createContext, Rdd, type Context } from "hibana";
    import triple, {
      Factor,
      double as twice,
      Shape,
    } from "./math.ts";
    import settings from "./settings.json" with { type: "json" };
    import { camelCase } from "lodash";
    await sc.parallelize([5]).map((n) => [twice(n), triple(n), Factor.Two, settings.limit]).first()
    await sc.parallelize(["a/b c"]).map((name: string) => camelCase(path.basename(name))).first()`,
    {
      "settings.json": '{ "limit": 7 }',
      "math.ts": `export interface Shape { sides: number }
        export enum Factor { Two = 2 }
        export const double = (n: number): number => n * Factor.Two;
        export default (n: number): number => n * 3;`,
    },
  );
  expect(ended).toEqual({ status: 0, stdout: "[ 10, 15, 2, 7 ]\n'bC'\n", stderr: "" });
});

test("a package's set-up is repeated on workers, or else refused", async () => {
  const ended = await shell(`import dayjs from "dayjs";
    import utc from "dayjs/plugin/utc.js";
    import "dayjs/locale/de.js";
    dayjs("2026-06-01").year()
    dayjs.extend(utc); "extended"
    const months = () => sc.parallelize([0]).map((ms) => dayjs.utc(ms).locale("de").format("MMMM"));
    await months().first()
    dayjs.locale("de")
    await months().first()`);
  const stdout = "2026\n'extended'\n'Januar'\n'de'\n";
  expect(ended).toEqual({ status: 1, stdout, stderr: expect.stringContaining("would be lost on workers") });
});

test.each([
  ["1\nconst n: = 3\n2", 'SyntaxError: Unexpected "="\n    const n: = 3'],
  ["1\nfunction open() {", "ends in the middle of a statement"],
])("%j fails with its cause", async (input, cause) => {
  expect(await shell(input)).toEqual({ status: 1, stdout: "1\n", stderr: expect.stringContaining(cause) });
});

test("in a terminal, Ctrl-C ends an endless loop or a job, and the shell goes on", async () => {
  const { cwd, env } = newProject();
  const inTerminal = ["-c", "import pty, sys; sys.exit(pty.spawn(sys.argv[1:]) != 0)"];
  const command = [process.execPath, CLI, "shell", "--progress", "none"];
  const child = spawn("python3", [...inTerminal, ...command], { cwd, env: { ...process.env, ...env } });
  onTestFinished(() => void child.kill());
  let screen = "";
  child.stdout.on("data", (text) => (screen += text));
  async function type(keys: string, answer: string) {
    screen = "";
    child.stdin.write(keys);
    await expect.poll(() => screen, { timeout: 60_000 }).toContain(answer);
  }
  await type("", "hibana> ");
  await type("console.log(111 * 2); for (;;);\r", "222");
  await type("\x03", "interrupted");
  await type("const stopListening = sc.on('stageStart', () => console.log(111 * 3))\r", "undefined");
  await type("await sc.range(0, 1).map((n: number) => { for (;;) n++; }).count()\r", "333");
  await type("\x03", "interrupted");
  await type("await sc.range(0, 100).map((n: number) => n * 2).sum()\r", "9900");
  child.stdin.write("\x04");
  expect(await once(child, "close")).toEqual([0, null]);
});
