import { createLambdaHandler, type LambdaHandler } from "../src/worker/lambda-handler.ts";

export const handler: LambdaHandler = createLambdaHandler();
