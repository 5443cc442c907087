import { expect, test } from "vitest";
import { jobOptionsOf } from "../../src/cli/runs/job-flags.ts";
import { cronExpression, rateExpression, ruleName } from "../../src/runs/schedule-rule.ts";

test.each([
  ["30 2 * * *", "cron(30 2 * * ? *)"],
  ["0 9 * * 1-5", "cron(0 9 ? * MON,TUE,WED,THU,FRI *)"],
  ["0 9 * * 0,6,7", "cron(0 9 ? * SUN,SAT *)"],
  ["0 9 * * mon-fri", "cron(0 9 ? * MON-FRI *)"],
  ["cron(0 9 ? * 2 *)", "cron(0 9 ? * 2 *)"],
])("the cron %s is %s", (cron, expression) => expect(cronExpression(cron)).toBe(expression));

test("a rate is in whole minutes", () => {
  expect(["1m", "2h"].map(rateExpression)).toEqual(["rate(1 minute)", "rate(120 minutes)"]);
});

test.each([
  [() => rateExpression("30s"), "whole minutes"],
  [() => rateExpression("0m"), "whole minutes"],
  [() => cronExpression("0 9 1 * 1"), "both days of the month and days of the week"],
  [() => cronExpression("daily"), "five fields"],
  [() => ruleName("hibana", "a/b"), "cannot name a schedule"],
  [() => jobOptionsOf([], { name: "a", retries: 3 }), "0 to 2 times"],
  [() => jobOptionsOf([], { name: "a", maxCost: Number.NaN }), "dollars above 0"],
  [() => jobOptionsOf([], { name: "a", secret: ["DB=hunter2"] }), /^(?!.*hunter2)Name a secret by its ARN/],
])("bad input %# is refused", (call, message) => expect(call).toThrow(message));
