// The EventBridge rule of a schedule, as both the command and the CDK construct make it.
import { HibanaError } from "../core/errors.ts";
import { decodeJob, EVENT_VERSION, type Job } from "./job.ts";

/** The description tells the command which rules are its own to change. */
export const RULE_DESCRIPTIONS = { command: "Made by hibana schedule", cdk: "Made by hibana.addJob" } as const;

const MAX_TEMPLATE_CHARACTERS = 8192;
const UNIT_MINUTES: Readonly<Record<string, number>> = { m: 1, h: 60, d: 1440 };
const WEEKDAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"];

/** No deployment's name has a dot, so no deployment's prefix covers the rules of another. */
export function rulePrefix(deployment: string): string {
  return `${deployment}.`;
}

/** A rule's name holds 64 characters, of which the prefix may take 33. */
export function ruleName(deployment: string, schedule: string): string {
  if (/^[A-Za-z0-9][\w-]{0,30}$/.test(schedule)) return rulePrefix(deployment) + schedule;
  throw new HibanaError(
    "BAD_ARGUMENT",
    `${JSON.stringify(schedule)} cannot name a schedule. Use up to 31 letters, digits, hyphens and underscores.`,
  );
}

/** Turns each tick into a `RunEvent`. */
export function tickInput(encodedJob: string): { pathsMap: Record<string, string>; template: string } {
  const template = `{"version":${EVENT_VERSION},"tickTime":"<time>","job":"${encodedJob}"}`;
  if (template.length <= MAX_TEMPLATE_CHARACTERS) return { pathsMap: { time: "$.time" }, template };
  const message =
    "A schedule's arguments must fit in about 5,000 characters. Put them in a file on S3, and pass its URL.";
  throw new HibanaError("BAD_ARGUMENT", message);
}

export function jobInTemplate(template: string): Job {
  return decodeJob(JSON.parse(template).job);
}

/** `15m` gives `rate(15 minutes)`. */
export function rateExpression(every: string): string {
  const [, count, unit] = /^(\d+) ?([mhd])$/.exec(every) ?? [];
  const minutes = Number(count) * UNIT_MINUTES[unit];
  if (minutes >= 1) return `rate(${minutes} ${minutes === 1 ? "minute" : "minutes"})`;
  const message = `--every takes whole minutes, hours or days, such as 15m, 6h or 1d, not ${JSON.stringify(every)}.`;
  throw new HibanaError("BAD_ARGUMENT", message);
}

/** Takes the five fields of a crontab, or EventBridge's own six. */
export function cronExpression(cron: string): string {
  const fields = cron
    .trim()
    .replace(/^cron\((.*)\)$/, "$1")
    .split(/\s+/);
  if (fields.length === 6) return `cron(${fields.join(" ")})`;
  if (fields.length !== 5) {
    const expected = '--cron takes five fields in quotes, such as "30 2 * * *" for 02:30 UTC each day';
    throw new HibanaError("BAD_ARGUMENT", `${expected}, not ${JSON.stringify(cron)}.`);
  }
  const [minute, hour, day, month, weekday] = fields;
  if (weekday === "*" || weekday === "?") return `cron(${minute} ${hour} ${day} ${month} ? *)`;
  if (day === "*" || day === "?") return `cron(${minute} ${hour} ? ${month} ${weekdayNames(weekday)} *)`;
  const message = "EventBridge cannot take both days of the month and days of the week. Make a schedule for each.";
  throw new HibanaError("BAD_ARGUMENT", message);
}

/** A crontab counts Sunday as 0 or 7, and EventBridge counts it as 1, so numbers become names. */
function weekdayNames(field: string): string {
  const names = field.split(",").flatMap((part) => {
    const match = /^(?:\*|([0-7])(?:-([0-7]))?)(?:\/([1-7]))?$/.exec(part);
    if (!match && !/\d/.test(part)) return [part.toUpperCase()];
    const [, from, to, step] = match ?? [];
    const first = Number(from ?? 0);
    const last = Number(to ?? (from === undefined || step ? 6 : from));
    if (match && first <= last) return WEEKDAYS.slice(first, last + 1).filter((_, n) => n % Number(step ?? 1) === 0);
    throw new HibanaError("BAD_ARGUMENT", `Cannot read the weekdays ${JSON.stringify(part)}. Write 1-5, or MON-FRI.`);
  });
  return [...new Set(names)].join(",");
}
