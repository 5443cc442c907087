import { expect, test } from "vitest";
import { runProgram } from "./run-program.ts";

function monthAfter(setUp: string) {
  const main = `
    import dayjs from "dayjs";
    import de from "dayjs/locale/de.js";
    import { z } from "zod";
    import { addDays } from "date-fns/addDays";
    import { speakGerman } from "./helper.mjs";
    ${setUp};
    const month = async () => sc.parallelize([9]).map((m) => dayjs(addDays(new Date(2020, z.number().parse(m)), 1)).format("MMMM")).first();
    console.log(JSON.stringify(await month().catch((error) => error.code)))`;
  const helper = `import dayjs from "dayjs"; export function speakGerman() { return dayjs.locale("de"); }`;
  return runProgram({ "main.mjs": main, "helper.mjs": helper });
}

test.each([
  ['const active = dayjs.locale("de")', "CANNOT_SHIP"],
  ['["de"].forEach((name) => dayjs.locale(name))', "CANNOT_SHIP"],
  ["function start() { speakGerman(); } start()", "CANNOT_SHIP"],
  ["Object.assign(dayjs.Ls.en, { months: de.months })", "CANNOT_SHIP"],
  ["process.env.SET_NOWHERE && dayjs.locale(de)", "CANNOT_SHIP"],
  ['dayjs.Ls.en.months.fill("Oktober")', "CANNOT_SHIP"],
  ["const active = dayjs.locale(de)", "Oktober"],
  ["const values = [dayjs.locale(), z.set(z.string()), addDays(new Date(), 1)]", "October"],
])("after %s", async (setUp, expected) => {
  expect(await monthAfter(setUp)).toBe(expected);
});
