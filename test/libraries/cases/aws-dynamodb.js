import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { DynamoDBDocumentClient, GetCommand } from "@aws-sdk/lib-dynamodb";

const endpoint = `http://127.0.0.1:${process.env.HTTP_PORT}`;
const credentials = { accessKeyId: "test", secretAccessKey: "test" };
const client = new DynamoDBClient({ region: "us-east-1", endpoint, credentials });
const documents = DynamoDBDocumentClient.from(client);

export const run = async (id) => (await documents.send(new GetCommand({ TableName: "users", Key: { id } }))).Item;
export const input = 7;
export const expected = { id: 7 };
