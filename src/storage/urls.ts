import path from "node:path";
import { fileURLToPath } from "node:url";
import { HibanaError } from "../core/errors.ts";

const S3_SCHEME = "s3://";

export function isS3Url(url: string): boolean {
  return url.startsWith(S3_SCHEME);
}

/** What the user typed, as the stores want it: an absolute path or `s3://bucket/key`, with no trailing slash. */
export function resolveUrl(pathOrUrl: string): string {
  if (typeof pathOrUrl !== "string" || pathOrUrl === "" || pathOrUrl.includes("\0")) {
    throw new HibanaError("BAD_ARGUMENT", "A path must be a non-empty string: a local path or s3://bucket/key.");
  }
  const [prefix, scheme] = /^([a-z][a-z0-9+.-]+):\/\//i.exec(pathOrUrl) ?? [];
  if (prefix === undefined) return path.resolve(pathOrUrl);
  const rest = pathOrUrl.slice(prefix.length);
  switch (scheme.toLowerCase()) {
    case "s3":
    case "s3a":
      return resolveS3Url(rest, pathOrUrl);
    case "file":
      return resolveFileUrl(pathOrUrl);
    default:
      throw new HibanaError("BAD_ARGUMENT", `Cannot use ${pathOrUrl}: give a local path or an s3:// URL.`);
  }
}

function resolveS3Url(bucketAndKey: string, typed: string): string {
  if (!/^[\w.-]+(\/|$)/.test(bucketAndKey)) {
    throw new HibanaError("BAD_ARGUMENT", `${typed} does not name a bucket: write s3://bucket/key.`);
  }
  // AWS reserves these endings, so the name is proof.
  if (/^[^/]*--xa?-s3(\/|$)/.test(bucketAndKey)) {
    const reason = "is in a directory bucket (S3 Express One Zone), which Hibana does not support";
    throw new HibanaError("BAD_ARGUMENT", `${typed} ${reason}. Use a general purpose bucket.`);
  }
  let end = bucketAndKey.length;
  while (bucketAndKey[end - 1] === "/") end--;
  return S3_SCHEME + bucketAndKey.slice(0, end);
}

function resolveFileUrl(url: string): string {
  try {
    // In a path these two are a glob's wildcard and part of a name, not a query and a fragment.
    return path.resolve(fileURLToPath(url.replace(/[?#]/g, encodeURIComponent)));
  } catch (cause) {
    throw new HibanaError("BAD_ARGUMENT", `${url} is not a local file's URL: write file:///folder/name.`, { cause });
  }
}

/** Names may hold slashes. On S3 they are kept as they are, since `..` means nothing in a key. */
export function joinUrl(folder: string, ...names: string[]): string {
  return isS3Url(folder) ? [folder, ...names].join("/") : path.join(folder, ...names);
}

/** A bucket, like the root of a disk, is its own parent. */
export function parentUrl(url: string): string {
  if (!isS3Url(url)) return path.dirname(url);
  const slash = url.lastIndexOf("/");
  return slash < S3_SCHEME.length ? url : url.slice(0, slash);
}

export function baseName(url: string): string {
  return isS3Url(url) ? url.slice(url.lastIndexOf("/") + 1) : path.basename(url);
}

/** True for the folder itself and for anything below it. `p2` is not inside `p`. */
export function isInside(folder: string, url: string): boolean {
  return url === folder || url.startsWith(withSeparator(folder));
}

/** The names that lead from a folder to a URL below it. */
export function namesBelow(folder: string, url: string): string[] {
  return url.slice(withSeparator(folder).length).split(separatorOf(folder));
}

export function splitS3Url(url: string): { bucket: string; key: string } {
  const slash = url.indexOf("/", S3_SCHEME.length);
  if (slash < 0) return { bucket: url.slice(S3_SCHEME.length), key: "" };
  return { bucket: url.slice(S3_SCHEME.length, slash), key: url.slice(slash + 1) };
}

/** The order of listings: by UTF-16 code unit, on disk and on S3 alike. */
export function byUrl(a: { readonly url: string }, b: { readonly url: string }): number {
  if (a.url === b.url) return 0;
  return a.url < b.url ? -1 : 1;
}

function separatorOf(url: string): string {
  return isS3Url(url) ? "/" : path.sep;
}

function withSeparator(folder: string): string {
  const isDiskRoot = !isS3Url(folder) && folder.endsWith(path.sep);
  return isDiskRoot ? folder : folder + separatorOf(folder);
}
