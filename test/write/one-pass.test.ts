import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Context } from "hibana";
import { expect, test } from "vitest";
import { newFolder, shareContext } from "../support/contexts.ts";

let sc: Context;
shareContext((context) => (sc = context));

test.each(["saveAsParquetFile", "saveAsCsvFile"])(
  "%s with no schema calls a function once for each record, though its parts differ",
  async (save) => {
    const calls = join(newFolder(), "calls");
    const rows = sc.range(0, 9, 1, 3).map((n) => {
      appendFileSync(calls, `${n}`);
      return { [`column${Math.floor(n / 3)}`]: n };
    });
    await rows[save](join(newFolder(), "out"));
    expect([...readFileSync(calls, "utf8")].sort().join("")).toBe("012345678");
  },
);
