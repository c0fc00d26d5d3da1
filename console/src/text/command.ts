/** Quotes as a shell would, so that one argument with spaces cannot pass for several. */
export function commandLine(argv: string[]): string {
  return argv.map((word) => (/^[^\s'"\\]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(" ");
}
