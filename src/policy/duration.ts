/** Reads durations such as `90s` and `1h30m`. */

const UNIT_MS: Record<string, number> = {s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000}

export const DURATION = /^\s*(?:0|(?:\d+(?:\.\d+)?\s*[smhd]\s*)+)$/

/** Reads `90s`, `60m`, `1h30m`, `2d` or `0`. A bare number has no unit, so it is refused rather than guessed. */
export function parseDuration(text: string): number | undefined {
  if (!DURATION.test(text)) return undefined
  const parts = [...text.matchAll(/([\d.]+)\s*([smhd])/g)]
  return Math.round(parts.reduce((sum, [, count, unit]) => sum + Number(count) * (UNIT_MS[unit ?? ''] ?? 0), 0))
}
