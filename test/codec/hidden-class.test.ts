import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import { consultHiddenClasses, hiddenClasses, TESTED_NODE_MAJORS } from "../../src/codec/hidden-class.ts";
import { findNode24 } from "../capture/matrix-setup.ts";

const entryPoints = [join(import.meta.dirname, "hidden-class-cases.ts")];
const [cases] = buildSync({ entryPoints, bundle: true, platform: "node", write: false }).outputFiles;

test.each([
  ["this Node", () => process.execPath],
  ["Node 24", findNode24],
])("on %s, records that only look alike are stored rightly", (_, findNode) => {
  const { major, usesNatives } = JSON.parse(execFileSync(findNode(), { input: cases.text, encoding: "utf8" }));
  expect(usesNatives).toBe(TESTED_NODE_MAJORS.includes(major));
});

test.each(["22.12.0", "25.0.0", "200.0.0"])("Node %s is not asked, and no flag is set", (version) => {
  consultHiddenClasses(version);
  expect(hiddenClasses.isTelling({ x: 1 })).toBe(false);
  expect(() => new Function("return %HaveSameMap({}, {})")).toThrow(SyntaxError);
});
