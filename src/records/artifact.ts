/** Reads the test reports in a downloaded workflow artifact. */
import {createHash} from 'node:crypto'
import {checkLimit, LIMITS} from './limits.js'
import {OPENING_BYTES, readReport, readSized, refusal} from './read.js'
import {UnreadableReportError, type Report} from './report.js'
import {matcher, readAll} from './selection.js'
import {isZip, listZip} from './zip.js'

export interface Artifact {
  name: string
  bytes: Uint8Array
  /** `sha256:<hex>` */
  digest?: string | null
}

/**
 * Reads the reports in an artifact, in memory, and never throws. Files that are not reports are left out.
 * An artifact that is refused as a whole gives one unreadable report.
 */
export async function readArtifact({name, bytes, digest}: Artifact, globs: string[]): Promise<Report[]> {
  try {
    checkLimit('artifactBytes', bytes.length, 'The size of the artifact')
    if (digest) checkDigest(bytes, digest)
    const matches = matcher(globs)
    if (!isZip(bytes)) return matches(name) ? [readReport(name, bytes)].filter(report => !report.foreign) : []
    const members = (await listZip(bytes)).filter(member => matches(member.path))
    return await readAll(members, async ({path, size, read, peek}) => {
      const data = size > LIMITS.fileBytes ? await peek(OPENING_BYTES) : await read()
      return readSized(`${name}/${path}`, data, size)
    })
  } catch (error) {
    return [refusal(name, error)]
  }
}

function checkDigest(bytes: Uint8Array, expected: string): void {
  const actual = `sha256:${createHash('sha256').update(bytes).digest('hex')}`
  if (actual !== expected.toLowerCase())
    throw new UnreadableReportError(`The download's digest is ${actual}, not ${expected}.`)
}
