import { HibanaError, messageOf } from "../core/errors.ts";
import { inputChanged } from "./store-errors.ts";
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
const PASSING_NAMES = new Set(["TimeoutError", "RequestTimeout", "IncompleteBody", "XAmzContentSHA256Mismatch"]);
const BAD_CREDENTIALS = new Set(["ExpiredToken", "InvalidToken", "InvalidAccessKeyId", "SignatureDoesNotMatch"]);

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

/** The credentials had expired, and the SDK will ask their source for new ones. */
export function droppedCredentials(error: unknown): boolean {
  return (error as SdkError).$metadata?.credentialsInvalidated === true;
}

/** Whether the same request may succeed later. */
export function isPassing(error: unknown): boolean {
  const { name = "", code = "", $metadata } = error as SdkError;
  const status = statusOf(error);
  if (error instanceof HibanaError || name === "CredentialsProviderError") return false;
  if (PASSING_NAMES.has(name) || $metadata?.clockSkewCorrected) return true;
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
  if (status === 403 || name === "AccessDenied") return denied(`access denied. ${grantAdvice(verb, url)}`);
  if (status === 412) return inputChanged(url);
  if (name === "NoSuchBucket") {
    return new HibanaError("NOT_FOUND", `${failed}: there is no bucket ${splitS3Url(url).bucket}.`, { cause });
  }
  if (status === 404 && verb === "read") {
    return new HibanaError("NOT_FOUND", `${failed}: there is no such object.`, { cause });
  }
  const reason = `${name}${status === undefined ? "" : ` (HTTP ${status})`}: ${messageOf(cause)}`;
  const advice = isPassing(cause) ? " It kept failing: check the network and AWS_ENDPOINT_URL, or try later." : "";
  return new HibanaError("STORAGE", `${failed}: ${reason}.${advice}`, { cause });
}

function grantAdvice(verb: S3Verb, url: string): string {
  const prefix = verb === "list" ? url : parentUrl(url);
  const [flag, method] = verb === "read" || verb === "list" ? ["--read", "grantRead"] : ["--write", "grantWrite"];
  return (
    `For Lambda workers, run \`hibana deploy ${flag} ${prefix}\` or call the construct's ${method}(). ` +
    `The driver's own credentials need the same right, and grantDriver() for the deployment's bucket.` +
    (verb === "read" ? " Without s3:ListBucket, S3 also denies access to an object that does not exist." : "")
  );
}
