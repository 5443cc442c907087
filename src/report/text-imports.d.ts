/** A file's text. esbuild goes by the import's `type: "text"`, and the test runner by this suffix. */
declare module "*?raw" {
  const text: string;
  export default text;
}
