/** Picks values out of parsed files, which may hold anything anywhere. */

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value)

export const recordOf = (value: unknown): Record<string, unknown> => (isRecord(value) ? value : {})

export const stringOf = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined)

/** Every string in a value, at any depth. Keys are not included. */
export function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value]
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(stringsIn) : []
}

/** Leaves out the fields that are undefined or empty, which keeps the stored scans small. */
export function compact<T extends object>(fields: T): Partial<T> {
  const isEmpty = (value: unknown): boolean =>
    value === undefined || (typeof value === 'object' && Object.keys(value ?? {}).length === 0)
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => !isEmpty(value))) as Partial<T>
}
