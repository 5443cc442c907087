import { expect, test } from "vitest";
import { runProgram } from "./run-program.ts";

test("workers use the driver's locale, in its functions and in its packages", async () => {
  const main = `
    import { intlFormat } from "date-fns/intlFormat";
    import lodash from "lodash";
    const money = new Intl.NumberFormat();
    const { Collator } = Intl;
    class Price {
      text = (1234.5).toLocaleString();
      toLocaleString(...args) { return args.length; }
    }
    const describe = (n) => ({
      number: (n /* comment */ ).toLocaleString(),
      asked: [n.toLocaleString("en-US"), n.toLocaleString([]), n.toLocaleString(undefined, { style: "percent" })],
      date: new Date(0).toLocaleDateString().toLocaleUpperCase(),
      order: ["ä", "z"].sort((a, b) => a.localeCompare(b)),
      borrowed: String.prototype.localeCompare.call("ä", "z"),
      optional: [n.none?.x.toLocaleString() ?? "none", n?.["toLocaleString"]()],
      intl: [money.format(n), new Collator().compare("ä", "z"), new globalThis.Intl.NumberFormat().format(n)],
      isInstance: Intl.NumberFormat() instanceof Intl.NumberFormat,
      own: [new Price().text, new Price().toLocaleString()],
      packages: [lodash.camelCase("a b"), intlFormat(new Date(0), { month: "long" })],
      isNative: String(Reflect.get(n.constructor.prototype, "toLocaleString")).includes("[native code]"),
    });
    console.log(JSON.stringify([describe(1234.5), await sc.parallelize([1234.5]).map(describe).first()]))`;
  const [driver, worker] = await runProgram({ "main.mjs": main }, { LC_ALL: "sv_SE.UTF-8" });
  expect(driver).toMatchObject({ number: "1\u00a0234,5", order: ["z", "ä"] });
  expect(worker).toEqual(driver);
});
