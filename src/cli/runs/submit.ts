import { InvokeCommand } from "@aws-sdk/client-lambda";
import { HibanaError, messageOf } from "../../core/errors.ts";
import { controlClient } from "../../executors/lambda/lambda-client.ts";
import { PACKAGES_PREFIX } from "../../plan/deployment.ts";
import { EVENT_VERSION, encodeJob, newRunId, type RunEvent } from "../../runs/job.ts";
import { packProgram } from "../../runs/pack.ts";
import { say } from "../terminal.ts";
import { type Deployment, SUBMIT_GRANT, withDeployment } from "./deployment.ts";
import { type JobFlags, jobOptionsOf, upload } from "./job-flags.ts";
import { printOutput } from "./logs.ts";

export async function submit(file: string, args: string[], flags: JobFlags & { follow?: boolean }): Promise<void> {
  const options = jobOptionsOf(args, flags);
  const packed = await packProgram(file);
  await withDeployment(flags.name, async (deployment) => {
    const runId = newRunId();
    const archiveFolder = `s3://${deployment.bucket}/${PACKAGES_PREFIX}`;
    const program = await upload(deployment, packed, deployment.runs.urlOf(runId, "program"), archiveFolder);
    const job = { ...options, program };
    await deployment.runs.create(runId, job);
    await start(deployment, runId, { version: EVENT_VERSION, runId, job: encodeJob(job) });
    console.log(runId);
    if (flags.follow) return printOutput(deployment, runId, true);
    say(`Submitted. Next: hibana logs ${runId} --follow${flags.name === "hibana" ? "" : ` --name ${flags.name}`}`);
  });
}

/** The SDK may send the event again, which is safe: a run is claimed once. */
async function start({ functionArn, runs }: Deployment, runId: string, event: RunEvent): Promise<void> {
  const client = controlClient();
  try {
    const Payload = JSON.stringify(event);
    await client.send(new InvokeCommand({ FunctionName: functionArn, InvocationType: "Event", Payload }));
  } catch (error) {
    const remedy = (error as Error).name === "AccessDeniedException" ? SUBMIT_GRANT : "Submit it again.";
    const cause = `Lambda did not take run ${runId} (${messageOf(error)}). ${remedy}`;
    // If the event arrived after all, this keeps it from running beside the next submission.
    await runs.end(runId, 1, { status: "failed", cause, isFinal: true }).catch(() => {});
    throw new HibanaError("DEPLOYMENT", cause, { cause: error });
  } finally {
    client.destroy();
  }
}
