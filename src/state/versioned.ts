/** Reads stored JSON that names its format, and says what to do if it cannot be read. */
import type {z} from 'zod'
import {messageOf, TrainError} from '../errors.js'

/** Where stored text came from, and what a person can do if it is damaged. */
export interface Origin {
  name: string
  remedy: string
}

/** A schema for each format, from format 1 on. That of an older format also migrates it. */
export type Formats<T> = readonly [z.ZodType<T>, ...z.ZodType<T>[]]

export function damaged({name, remedy}: Origin, cause: string): TrainError {
  return new TrainError({code: 'state-damaged', message: `${name} is damaged: ${cause}.`, hint: remedy})
}

/** What a later release wrote is refused, since saving it again would lose what that release added. */
export function parseVersioned<T>(text: string, formats: Formats<T>, origin: Origin): T {
  let value: unknown
  try {
    value = JSON.parse(text.replace(/^\uFEFF/, ''))
  } catch (error) {
    throw damaged(origin, messageOf(error))
  }
  const named = (value as {version?: unknown} | null)?.version
  const version = typeof named === 'number' ? named : 1
  if (version > formats.length) {
    throw new TrainError({
      code: 'state-too-new',
      message: `${origin.name} has format ${version}, and this release reads up to ${formats.length}.`,
      hint: 'Use the newer release of merge-train that wrote it. The state has not been touched.'
    })
  }
  const parsed = (formats[version - 1] ?? formats[0]).safeParse(value)
  if (parsed.success) return parsed.data
  const [issue] = parsed.error.issues
  throw damaged(origin, `${issue?.path.join('.') ?? ''} ${issue?.message ?? ''}`.trim())
}
