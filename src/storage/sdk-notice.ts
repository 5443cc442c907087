/**
 * Call before making an AWS client. On Node 20 the SDK warns that its later releases need Node 22, and every
 * worker would repeat it.
 */
export function silenceSdkNotice(): void {
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";
}
