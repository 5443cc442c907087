import { ListMultipartUploadsCommand, ListObjectsV2Command } from "@aws-sdk/client-s3";
import type { StagedObject } from "../core/staged-object.ts";
import type { FolderListing } from "./object-store.ts";
import type { S3Requester } from "./s3-requester.ts";
import { uploadToken } from "./s3-uploads.ts";
import { splitS3Url } from "./urls.ts";

/** Pages of the keys below a folder, the `name/` markers that consoles make among them. */
export async function* listPages(
  s3: S3Requester,
  folder: string,
  level?: { namePrefix: string },
): AsyncGenerator<FolderListing> {
  const { bucket, key } = splitS3Url(`${folder}/${level?.namePrefix ?? ""}`);
  // XML cannot hold every character that a key can.
  const query = { Bucket: bucket, Prefix: key, Delimiter: level && "/", EncodingType: "url" } as const;
  let nextPage: string | undefined;
  do {
    const page = await s3.send({ verb: "list", url: folder }, ({ client }) =>
      client.send(new ListObjectsV2Command({ ...query, ContinuationToken: nextPage })),
    );
    const urlOf = (name: string = ""): string =>
      `s3://${bucket}/${page.EncodingType === "url" ? decodeURIComponent(name.replaceAll("+", " ")) : name}`;
    yield {
      objects: (page.Contents ?? []).map((object) => ({
        url: urlOf(object.Key),
        bytes: object.Size ?? 0,
        version: object.ETag ?? "",
        modifiedMs: object.LastModified?.getTime() ?? 0,
      })),
      folders: (page.CommonPrefixes ?? []).map(({ Prefix }) => urlOf(Prefix).slice(0, -1)),
    };
    nextPage = page.IsTruncated ? page.NextContinuationToken : undefined;
  } while (nextPage !== undefined);
}

export async function listUploads(s3: S3Requester, folder: string, namePrefix?: string): Promise<StagedObject[]> {
  const { bucket, key } = splitS3Url(`${folder}/${namePrefix ?? ""}`);
  const uploads: StagedObject[] = [];
  let markers: { KeyMarker?: string; UploadIdMarker?: string } | undefined = {};
  while (markers !== undefined) {
    const command: ListMultipartUploadsCommand = new ListMultipartUploadsCommand({
      Bucket: bucket,
      Prefix: key,
      Delimiter: namePrefix === undefined ? undefined : "/",
      ...markers,
    });
    const page = await s3.send({ verb: "list", url: folder }, ({ client }) => client.send(command));
    for (const { Key, UploadId } of page.Uploads ?? []) {
      uploads.push({ url: `s3://${bucket}/${Key}`, bytes: 0, token: uploadToken("", UploadId), parts: [] });
    }
    markers = page.IsTruncated ? { KeyMarker: page.NextKeyMarker, UploadIdMarker: page.NextUploadIdMarker } : undefined;
  }
  return uploads;
}
