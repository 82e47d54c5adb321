/** Helpers for reading untrusted JSON reports. */
import {messageOf} from '../errors.js'
import {UnreadableReportError} from './report.js'

export type Fields = Record<string, unknown>

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

export function fields(value: unknown): Fields {
  return isFields(value) ? value : {}
}

/** A list of results. Any other value is refused as damage, so that it is not read as "no failures". */
export function listAt(parent: Fields, key: string): Fields[] {
  const value = parent[key]
  if (Array.isArray(value) && value.every(isFields)) return value
  throw new UnreadableReportError(`"${key}" is not a list of objects.`)
}

export function optionalListAt(parent: Fields, key: string): Fields[] {
  return parent[key] === undefined ? [] : listAt(parent, key)
}

/** A string or number as text, a list of them as lines, and anything else as nothing. */
export function text(value: unknown): string {
  if (Array.isArray(value)) return value.filter(item => typeof item === 'string').join('\n')
  return typeof value === 'string' || typeof value === 'number' ? String(value) : ''
}

export function count(value: unknown): number {
  return Number(text(value)) || 0
}

export function parseOrUndefined(json: string): unknown {
  try {
    return JSON.parse(json)
  } catch {
    return undefined
  }
}

export function describeJsonError(json: string): string {
  try {
    JSON.parse(json)
    return ''
  } catch (error) {
    return messageOf(error)
  }
}
