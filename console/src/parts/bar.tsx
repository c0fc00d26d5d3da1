/** Illustrates a number that stands beside it. SVG, because an attribute can size it where a style may not. */
export function Bar({ value, max }: { value: number; max: number }) {
  return (
    <svg class="bar" aria-hidden="true">
      <rect width={`${Math.min(100, (100 * value) / max)}%`} height="100%" />
    </svg>
  );
}
