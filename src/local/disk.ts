/** Recognizes a full disk, which must stop the train and count against no branch. */
import {statfs} from 'node:fs/promises'
import {hasCode, messageOf, TrainError} from '../errors.js'

/** As Node and the C library word it. */
const NO_SPACE = /\b(ENOSPC|EDQUOT)\b|no space left on device|disk quota exceeded/i
/** With less than this, a failure is put down to the disk. An install that gives up can free much, but says why. */
const FREE_BYTES_MIN = {silent: 1_000_000, complaining: 1_000_000_000}

export const saysNoSpace = (text: string): boolean => NO_SPACE.test(text)

export function diskFull(cause: string): TrainError {
  return new TrainError({
    code: 'disk-full',
    message: `The disk is full: ${cause}`,
    hint: 'Free some space, perhaps with "merge-train prune --local". The same command then resumes.'
  })
}

/** The error as `disk-full`, if that is its cause. */
export function asDiskError(error: unknown): unknown {
  const isForeign = !(error instanceof TrainError) || hasCode(error, 'git-failed')
  const message = error instanceof TrainError ? (error.problems[0]?.message ?? '') : messageOf(error)
  return isForeign && saysNoSpace(message) ? diskFull(message) : error
}

/** Infinity where the file system does not say. */
export async function freeBytesAt(folder: string): Promise<number> {
  const info = await statfs(folder).catch(() => undefined)
  if (!info?.blocks) return Infinity
  return info.files > 0 && info.ffree === 0 ? 0 : info.bavail * info.bsize
}

/** Whether a gate that failed in this folder, with this at the end of its log, may have failed for want of space. */
export async function ranOutOfSpace(folder: string, logTail: string): Promise<boolean> {
  return (await freeBytesAt(folder)) < FREE_BYTES_MIN[saysNoSpace(logTail) ? 'complaining' : 'silent']
}
