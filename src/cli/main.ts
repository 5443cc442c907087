#!/usr/bin/env node
// The `hibana` command. Each subcommand is loaded when it is chosen, so `run` never waits for the AWS SDK.
import { createRequire } from "node:module";
import { Command, CommanderError, InvalidArgumentError, Option } from "commander";
import { withInspectPortApart } from "./program-arguments.ts";
import { EXIT_STATUS, printFailure } from "./terminal.ts";

const EXAMPLES = `
Examples:
  hibana run job.ts
  hibana deploy --read s3://my-logs --write s3://my-reports/daily
  hibana run job.ts --backend lambda
  hibana report
  hibana submit job.ts --follow
  hibana schedule nightly job.ts --cron "30 2 * * *"`;

const nameOption = (): Option =>
  new Option("--name <name>", "which deployment").default(process.env.HIBANA_NAME || "hibana");

function wholeNumber(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("It must be a whole number.");
  return Number(text);
}

function portNumber(text: string): number {
  const port = /^(?:(?:127\.0\.0\.1|localhost):)?(\d{1,5})$/.exec(text)?.[1];
  if (!port) throw new InvalidArgumentError("It must be a port. Only 127.0.0.1 is listened on.");
  return Number(port);
}

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

function withContextOptions(command: Command): Command {
  return command
    .addOption(new Option("--backend <backend>", "where tasks run").choices(["local", "lambda"]))
    .option("--name <name>", "which deployment, on Lambda")
    .addOption(new Option("--progress <style>", "progress on stderr").choices(["bars", "lines", "none"]));
}

function addJobCommands(hibana: Command): void {
  withContextOptions(hibana.command("run"))
    .description("run a TypeScript or JavaScript program")
    .argument("<file>", "the program")
    .argument("[args...]", "its arguments; after --, even those that look like the options below")
    .option("--inspect", "wait for a debugger, and stop at its breakpoints, also inside tasks")
    .addOption(new Option("--inspect-brk", "the same, and stop before the first line").implies({ inspect: true }))
    .addOption(
      new Option("--inspect-port <port>", "the same, on this port of 127.0.0.1 (default: 9229)")
        .argParser(portNumber)
        .implies({ inspect: true }),
    )
    .allowUnknownOption()
    .action(async (file, args, flags) => (await import("./run/run.ts")).run(file, args, flags));

  withContextOptions(hibana.command("shell"))
    .description("start a TypeScript REPL with a context, sc")
    .action(async (flags) => (await import("./shell/shell.ts")).shell(flags));

  hibana
    .command("report")
    .description("show what a run did, as a web page")
    .argument(
      "[run]",
      "a submitted run's id, a record's path, or part of its name (default: the newest in .hibana/runs)",
    )
    .addOption(nameOption())
    .option("--out <file>", "where to write the page (default: beside the record)")
    .option("--no-open", "do not open it in a browser")
    .action(async (run, flags) => (await import("./report.ts")).report(run, flags));

  hibana
    .command("stream")
    .description("show a stream's position and its states")
    .argument("<dir>", "the folder or s3:// URL that sc.stream was given")
    .option("--json", "print JSON")
    .action(async (dir, flags) => (await import("./stream.ts")).stream(dir, flags));
}

function withJobOptions(command: Command): Command {
  return command
    .addOption(nameOption())
    .option("--retries <count>", "start a failed run again, up to 2 times (default: 0)", wholeNumber)
    .option("--max-cost <usd>", "stop a run that has cost this much (default: 10)", Number)
    .option("--secret <variable=arn>", "set a variable from Secrets Manager or SSM (repeatable)", collect)
    .allowUnknownOption();
}

function addSubmitCommands(hibana: Command): void {
  withJobOptions(hibana.command("submit"))
    .description("run a program on AWS, without this machine, and print the run's id")
    .argument("<file>", "the program")
    .argument("[args...]", "its arguments; after --, even those that look like the options below")
    .option("--follow", "then print its output, and exit with its status")
    .action(async (file, args, flags) => (await import("./runs/submit.ts")).submit(file, args, flags));

  withJobOptions(hibana.command("schedule"))
    .description("run a program on AWS at set times, or list or remove schedules")
    .usage("NAME FILE [args...] --every 15m | NAME --remove | --list")
    .argument("[words...]", "the schedule's name, the program and its arguments")
    .addOption(new Option("--every <duration>", "such as 15m, 6h or 1d").conflicts(["cron", "list", "remove"]))
    .addOption(new Option("--cron <fields>", 'such as "30 2 * * *", in UTC').conflicts(["list", "remove"]))
    .option("--list", "list the schedules")
    .option("--json", "with --list, print JSON")
    .option("--remove", "remove the schedule")
    .action(async (words, flags) => (await import("./runs/schedule.ts")).schedule(words, flags));

  hibana
    .command("runs")
    .description("list submitted and scheduled runs, newest first")
    .addOption(nameOption())
    .option("--limit <count>", "how many to list", wholeNumber, 50)
    .option("--json", "print JSON")
    .action(async (flags) => (await import("./runs/list.ts")).listRuns(flags));

  hibana
    .command("logs")
    .description("print what a submitted run has printed")
    .argument("<run>", "the run's id")
    .addOption(nameOption())
    .option("-f, --follow", "go on until the run ends, and exit with its status")
    .action(async (run, flags) => (await import("./runs/logs.ts")).logs(run, flags));

  hibana
    .command("cancel")
    .description("stop a submitted run and its workers")
    .argument("<run>", "the run's id")
    .addOption(nameOption())
    .action(async (run, flags) => (await import("./runs/cancel.ts")).cancel(run, flags));
}

function addDeploymentCommands(hibana: Command): void {
  hibana
    .command("deploy")
    .description("create or update a deployment on AWS; what you leave out stays as it is")
    .addOption(nameOption())
    .option("--read <s3-url>", "let jobs read this bucket or folder (repeatable)", collect)
    .option("--write <s3-url>", "let jobs read and write this bucket or folder (repeatable)", collect)
    .option("--kms-key <arn>", "let jobs use the KMS key of a bucket or a secret (repeatable)", collect)
    .option("--secret <arn>", "let submitted programs read this secret or parameter (repeatable)", collect)
    .option("--revoke <url-or-arn>", "take back one of the four grants above (repeatable)", collect)
    .option("--memory <mb>", "each function's memory (at first: 1769)", wholeNumber)
    .option("--storage <mb>", "each function's /tmp (at first: 10240)", wholeNumber)
    .option("--timeout <seconds>", "the longest invocation, up to 1800 (at first: 900)", wholeNumber)
    .option("--driver-memory <mb>", "a submitted program's memory (at first: 1769)", wholeNumber)
    .option("--driver-timeout <seconds>", "the longest submitted run, up to 1800 (at first: 900)", wholeNumber)
    .option("--lanes <count>", "how many functions, each with its own warm caches (at first: 8)", wholeNumber)
    .option("--tenant-isolation", "give every lane its own environments, for a fee; only at creation")
    .option("--bucket <name>", "use this existing bucket in place of a new one")
    .option("--no-bootstrap", "never bootstrap the CDK in the account and Region")
    .action(async (flags) => (await import("./deploy/deploy.ts")).deploy(flags));

  hibana
    .command("destroy")
    .description("remove a deployment, and keep its bucket with all the data")
    .addOption(nameOption())
    .option("-y, --yes", "do not ask first, even in a terminal")
    .action(async (flags) => (await import("./deploy/destroy.ts")).destroy(flags));

  hibana
    .command("doctor")
    .description("check that jobs can run on Lambda")
    .addOption(nameOption())
    .action(async (flags) => (await import("./doctor/doctor.ts")).doctor(flags));

  hibana
    .command("clean")
    .description("remove the scratch data that dead drivers left")
    .addOption(new Option("--backend <backend>", "lambda cleans the deployment too").choices(["local", "lambda"]))
    .option("--name <name>", "clean this deployment too")
    .option("--work-dir <folder>", "clean this folder or s3:// URL too (repeatable)", collect)
    .option("--idle-hours <hours>", "when a silent driver on another machine counts as dead", wholeNumber, 24)
    .option("--dry-run", "only say what would be removed")
    .action(async (flags) => (await import("./clean/clean.ts")).clean(flags));
}

async function main(): Promise<void> {
  // The notice is about SDK releases that this package does not use.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";
  const { description, version } = createRequire(import.meta.url)("hibana/package.json");
  const hibana = new Command("hibana")
    .description(description)
    .version(version, "-v, --version", "print Hibana's version")
    .enablePositionalOptions()
    .showHelpAfterError("(add --help to see the options)")
    .exitOverride()
    .addHelpText("after", EXAMPLES);
  addJobCommands(hibana);
  addSubmitCommands(hibana);
  addDeploymentCommands(hibana);
  await hibana.parseAsync(withInspectPortApart(process.argv.slice(2)), { from: "user" });
}

main().catch((error: unknown) => {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : EXIT_STATUS.misused;
  else process.exitCode = printFailure(error);
});
