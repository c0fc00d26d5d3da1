/** Sensors report in fragments, such as `no GPU on this node`. A leading file name or option is left as it is. */
export function capitalised(text: string): string {
  return text.replace(/^[a-z](?=[a-z]*[ ,])/, (letter) => letter.toUpperCase());
}
