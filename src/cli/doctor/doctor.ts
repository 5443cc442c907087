import { messageOf } from "../../core/errors.ts";
import { findDeployment } from "../../executors/lambda/find-deployment.ts";
import { findRegionAndCredentials } from "../aws-access.ts";
import { EXIT_STATUS } from "../terminal.ts";
import { checkAccount, checkProtocols, checkReservations, checkRoundTrip, type Finding } from "./checks.ts";

const SUBJECT_WIDTH = 12;

/** One line for each check, as it ends. A check that would only repeat an earlier failure is left out. */
export async function doctor({ name }: { name: string }): Promise<void> {
  const region = await attempt("credentials", findRegionAndCredentials);
  if (!region) return;
  print("credentials", { verdict: "ok", text: `found, for ${region}` });

  const deployment = await attempt("deployment", () => findDeployment(name));
  if (!deployment) return;
  const { functions, memoryMb, bucket } = deployment;
  print("deployment", { verdict: "ok", text: `"${name}": ${functions} × ${memoryMb} MB, s3://${bucket}` });

  await check("protocol", () => checkProtocols(deployment));
  await check("concurrency", async () => checkAccount(deployment));
  await check("reservations", () => checkReservations(deployment));
  if (!process.exitCode) await check("round trip", () => checkRoundTrip(deployment));
}

async function check(subject: string, examine: () => Promise<Finding>): Promise<void> {
  const finding = await attempt(subject, examine);
  if (finding) print(subject, finding);
}

async function attempt<T>(subject: string, step: () => Promise<T>): Promise<T | undefined> {
  try {
    return await step();
  } catch (error) {
    print(subject, { verdict: "FAIL", text: messageOf(error) });
    return undefined;
  }
}

function print(subject: string, { verdict, text }: Finding): void {
  if (verdict === "FAIL") process.exitCode = EXIT_STATUS.failed;
  console.log(`${verdict.padEnd(4)}  ${subject.padEnd(SUBJECT_WIDTH)}  ${text}`);
}
