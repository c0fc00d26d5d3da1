export function counted(count: number, one: string, many = `${one}s`): string {
  return `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
}

export function bytes(count: number): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const step = Math.min(Math.floor(Math.log2(Math.max(count, 1)) / 10), units.length - 1);
  const scaled = count / 1024 ** step;
  return `${Number(scaled.toFixed(scaled < 100 ? 1 : 0))} ${units[step] ?? ""}`;
}

export const percent = (value: number) => `${value}%`;
export const watts = (milliwatts: number) => `${Math.round(milliwatts / 1000)} W`;
export const celsius = (degrees: number) => `${degrees} °C`;
