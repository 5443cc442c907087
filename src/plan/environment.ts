/** The last four are what the system's own programs and TLS need. */
const PLATFORM_VARIABLES = ["PATH", "HOME", "TMPDIR", "LD_LIBRARY_PATH", "NODE_EXTRA_CA_CERTS", "SystemRoot", "TEMP"];

/** Whether a worker keeps this variable from the process that started it. */
export function isPlatformVariable(name: string): boolean {
  return name.startsWith("AWS_") || PLATFORM_VARIABLES.includes(name);
}
