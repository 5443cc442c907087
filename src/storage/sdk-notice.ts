const VARIABLE = "AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED";

/**
 * Makes an AWS client. On Node 20 the SDK warns that its later releases need Node 22, and every worker would repeat it.
 * The process may be the user's, so the variable that silences it is set only for the call.
 */
export function withoutSdkNotice<Client>(make: () => Client): Client {
  if (Object.hasOwn(process.env, VARIABLE)) return make();
  process.env[VARIABLE] = "true";
  try {
    return make();
  } finally {
    delete process.env[VARIABLE];
  }
}
