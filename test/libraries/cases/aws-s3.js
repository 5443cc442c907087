import { GetObjectCommand, S3Client } from "@aws-sdk/client-s3";

const endpoint = `http://127.0.0.1:${process.env.HTTP_PORT}`;
const credentials = { accessKeyId: "test", secretAccessKey: "test" };
const client = new S3Client({ region: "us-east-1", endpoint, credentials, forcePathStyle: true });

export const run = async (Key) => {
  const { Body } = await client.send(new GetObjectCommand({ Bucket: "bucket", Key }));
  return (await Body.transformToString()).split("?")[0];
};
export const input = "a.txt";
export const expected = "GET /bucket/a.txt";
