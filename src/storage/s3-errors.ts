import { HibanaError, messageOf } from "../core/errors.ts";
import { inputChanged, LastingStorageError } from "./store-errors.ts";
import { parentUrl, splitS3Url } from "./urls.ts";

export type S3Verb = "read" | "list" | "write" | "delete";

/** What the SDK and Node put on the errors that they throw. */
interface SdkError {
  readonly name?: string;
  readonly code?: string;
  readonly $metadata?: {
    readonly httpStatusCode?: number;
    readonly clockSkewCorrected?: boolean;
    readonly credentialsInvalidated?: boolean;
  };
  readonly $response?: { readonly headers?: Record<string, string> };
}

const NETWORK_CODE = /^(E[A-Z]+|EAI_AGAIN|HPE_\w+|ERR_STREAM_PREMATURE_CLOSE|ERR_SOCKET_\w+)$/;
const PASSING_STATUSES = new Set([408, 409, 429, 500, 502, 503, 504]);
const PASSING_NAMES = new Set([
  "TimeoutError",
  "RequestTimeout",
  "IncompleteBody",
  "BadDigest",
  "XAmzContentSHA256Mismatch",
]);
/** The reply to a HEAD has no body, so the SDK gives its error one of the last two names. */
const THROTTLING_NAMES = new Set(["SlowDown", "Unknown", "503"]);
const KMS_KEY_ARN = /arn:[\w-]+:kms:[\w-]+:\d+:key\/[\w-]+/;
const BAD_CREDENTIALS = new Set([
  "ExpiredToken",
  "TokenRefreshRequired",
  "InvalidToken",
  "InvalidAccessKeyId",
  "SignatureDoesNotMatch",
]);

export function statusOf(error: unknown): number | undefined {
  return (error as SdkError).$metadata?.httpStatusCode;
}

export function hasName(error: unknown, name: string): boolean {
  return (error as SdkError).name === name;
}

/** Where S3 says that the bucket is, when it turns a request away. */
export function bucketRegionOf(error: unknown): string | undefined {
  return (error as SdkError).$response?.headers?.["x-amz-bucket-region"];
}

/** The service did nothing, and the SDK has since corrected its clock or dropped the credentials that it had cached. */
export function isWorthSigningAgain(error: unknown): boolean {
  const { credentialsInvalidated, clockSkewCorrected } = (error as SdkError).$metadata ?? {};
  return credentialsInvalidated === true || (statusOf(error) === 403 && clockSkewCorrected === true);
}

/** S3 is well, and asks for fewer requests. */
export function isThrottling(error: unknown): boolean {
  const { name = "" } = error as SdkError;
  if (name === "KMS.ThrottlingException") return true;
  return statusOf(error) === 429 || (statusOf(error) === 503 && THROTTLING_NAMES.has(name));
}

/** Whether the same request may succeed later. */
export function isPassing(error: unknown): boolean {
  const { name = "", code = "" } = error as SdkError;
  const status = statusOf(error);
  if (error instanceof HibanaError || name === "CredentialsProviderError") return false;
  if (PASSING_NAMES.has(name) || isThrottling(error)) return true;
  if (status === undefined) return NETWORK_CODE.test(code);
  // An error with a status of success is a reply that was cut or garbled.
  return status < 300 || PASSING_STATUSES.has(status);
}

export function s3Error(verb: S3Verb, url: string, cause: unknown): HibanaError {
  if (cause instanceof HibanaError) return cause;
  const { name = "Error" } = cause as SdkError;
  const status = statusOf(cause);
  const failed = `Cannot ${verb} ${url}`;
  const denied = (reason: string): HibanaError => new HibanaError("ACCESS_DENIED", `${failed}: ${reason}`, { cause });

  if (name === "CredentialsProviderError") {
    return denied(`found no AWS credentials (${messageOf(cause)}). Set AWS_PROFILE, or run \`aws configure\`.`);
  }
  if (BAD_CREDENTIALS.has(name)) return denied(`S3 rejected the AWS credentials (${name}). Renew them.`);
  if (name === "InvalidObjectState") return denied("it is archived. Restore it first.");
  if (status === 403 || name === "AccessDenied" || (name.startsWith("KMS.") && !isPassing(cause))) {
    const reason = messageOf(cause).replace(/\.$/, "");
    return denied(`access denied (${name}: ${reason}). ${denialAdvice(verb, url, name, reason)}`);
  }
  if (status === 412) return inputChanged(url);
  if (name === "NoSuchBucket") {
    return new HibanaError("NOT_FOUND", `${failed}: there is no bucket ${splitS3Url(url).bucket}.`, { cause });
  }
  if (status === 404 && verb === "read") {
    return new HibanaError("NOT_FOUND", `${failed}: there is no such object.`, { cause });
  }
  const reason = `${name}${status === undefined ? "" : ` (HTTP ${status})`}: ${messageOf(cause)}`;
  if (!isPassing(cause)) {
    // Another attempt at the task may get past a broken connection, or an upload that has gone, but not a refusal.
    if (status === undefined || status === 404) return new HibanaError("STORAGE", `${failed}: ${reason}.`, { cause });
    return new LastingStorageError(`${failed}: ${reason}.`, cause);
  }
  const advice = isThrottling(cause)
    ? "S3 kept asking for fewer requests: lower parallelism, or try later."
    : "It kept failing: check the network and AWS_ENDPOINT_URL, or try later.";
  return new HibanaError("STORAGE", `${failed}: ${reason}. ${advice}`, { cause });
}

function denialAdvice(verb: S3Verb, url: string, name: string, reason: string): string {
  if (/explicit deny/i.test(reason)) return "No grant overrides a deny: change the policy that the reason names.";
  if (/^KMS\.(Disabled|KMSInvalidState|NotFound)/.test(name)) return "Enable the KMS key, or cancel its deletion.";
  if (name.startsWith("KMS.") || /\bkms:/.test(reason)) return keyAdvice(verb, reason);
  return grantAdvice(verb, url);
}

function keyAdvice(verb: S3Verb, reason: string): string {
  const [key] = KMS_KEY_ARN.exec(reason) ?? ["KEY_ARN"];
  const method = verb === "write" ? "grantEncryptDecrypt" : "grantDecrypt";
  return (
    `It is encrypted with a KMS key. For Lambda workers, run \`hibana deploy --kms-key ${key}\` or call ` +
    `key.${method}(hibana). The driver's own credentials need the same right, and the key's policy must allow both.`
  );
}

function grantAdvice(verb: S3Verb, url: string): string {
  const prefix = verb === "list" ? url : parentUrl(url);
  const [flag, method] = verb === "read" || verb === "list" ? ["--read", "grantRead"] : ["--write", "grantWrite"];
  return (
    `For Lambda workers, run \`hibana deploy ${flag} ${prefix}\` or call the construct's ${method}(). ` +
    `The driver's own credentials need the same right, and grantDriver() for the deployment's bucket.` +
    (verb === "read" ? " Without s3:ListBucket, S3 also denies access to an object that does not exist." : "") +
    " A requester-pays bucket needs the option requesterPays."
  );
}
