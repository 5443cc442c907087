import { HibanaError } from "../../core/errors.ts";
import { SCHEDULES_PREFIX } from "../../plan/deployment.ts";
import { encodeJob } from "../../runs/job.ts";
import { packProgram } from "../../runs/pack.ts";
import { cronExpression, rateExpression, ruleName, tickInput } from "../../runs/schedule-rule.ts";
import { printTable, say, shellWord } from "../terminal.ts";
import { type Deployment, withDeployment } from "./deployment.ts";
import { type JobFlags, jobOptionsOf, upload } from "./job-flags.ts";
import { Rules } from "./rules.ts";

interface ScheduleFlags extends JobFlags {
  readonly every?: string;
  readonly cron?: string;
  readonly list?: boolean;
  readonly json?: boolean;
  readonly remove?: boolean;
}

const USAGE = "Write hibana schedule NAME job.ts --every 15m (or --cron), hibana schedule NAME --remove, or --list.";

export async function schedule(words: string[], flags: ScheduleFlags): Promise<void> {
  const [name, file, ...args] = words;
  if (flags.list && words.length === 0) return withDeployment(flags.name, (deployment) => list(deployment, flags));
  if (flags.remove && words.length === 1) return withDeployment(flags.name, (deployment) => remove(deployment, name));
  const expression = flags.every !== undefined ? rateExpression(flags.every) : flags.cron && cronExpression(flags.cron);
  if (file === undefined || !expression) throw new HibanaError("BAD_ARGUMENT", USAGE);

  const rule = ruleName(flags.name, name);
  const options = jobOptionsOf(args, flags);
  const packed = await packProgram(file);
  await withDeployment(flags.name, async (deployment) => {
    const rules = new Rules(deployment.name);
    await rules.isOwn(rule);
    // Each version has its own key, so a tick that is already on its way still finds the program that it names.
    const folder = programFolder(deployment, name);
    const program = await upload(deployment, packed, `${folder}/${packed.sha256}`, folder);
    await rules.put(
      rule,
      expression,
      deployment.functionArn,
      tickInput(encodeJob({ ...options, program, schedule: name })),
    );
    say(`Scheduled ${name}: ${expression}${flags.cron ? ", in UTC" : ""}. hibana runs lists its runs.`);
  });
}

async function list(deployment: Deployment, { json }: ScheduleFlags): Promise<void> {
  const schedules = await new Rules(deployment.name).list();
  if (json) return console.log(JSON.stringify(schedules, undefined, 2));
  if (schedules.length === 0) return say("There are no schedules.");
  const rows = schedules.map(({ name, when, enabled, program = "", args = [] }) => {
    return [name, enabled ? when : `${when}, disabled`, [program, ...args.map(shellWord)].join(" ")];
  });
  printTable([["SCHEDULE", "WHEN", "PROGRAM"], ...rows]);
}

async function remove(deployment: Deployment, name: string): Promise<void> {
  const rule = ruleName(deployment.name, name);
  const rules = new Rules(deployment.name);
  if (!(await rules.isOwn(rule))) {
    throw new HibanaError("NOT_FOUND", `There is no schedule named ${name}. hibana schedule --list shows them.`);
  }
  await rules.remove(rule);
  const { store } = deployment.runs;
  await store.delete((await store.list(programFolder(deployment, name))).map(({ url }) => url));
  say(`Removed ${name}. A run that has begun goes on, unless you cancel it.`);
}

function programFolder({ bucket }: Deployment, name: string): string {
  return `s3://${bucket}/${SCHEDULES_PREFIX}/${name}`;
}
