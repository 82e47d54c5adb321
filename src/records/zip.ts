/** Reads zip files in memory, with checksums and size limits. */
import {posix} from 'node:path'
import {constants, crc32, inflateRawSync} from 'node:zlib'
import yauzl from 'yauzl'
import {messageOf} from '../errors.js'
import {checkLimit} from './limits.js'
import {UnreadableReportError} from './report.js'

const [STORED, DEFLATED] = [0, 8]
const END_RECORD_BYTES = 22

export interface Member {
  path: string
  /** The size that the zip declares. `read` fails if the content differs from it. */
  size: number
  read: () => Promise<Buffer>
  /** Expands only the first stored bytes, which no checksum covers. */
  peek: (storedBytes: number) => Promise<Buffer>
}

/** A signature at either end is enough, so that a damaged zip is refused and not taken for a plain file. */
export function isZip(bytes: Uint8Array): boolean {
  const buffer = bufferOf(bytes)
  const opening = buffer.toString('latin1', 0, 4)
  const closing = buffer.subarray(-END_RECORD_BYTES).toString('latin1', 0, 4)
  return 'PK\x03\x04'.startsWith(opening) || closing === 'PK\x05\x06'
}

/** Lists the files of a zip without expanding any. yauzl refuses absolute paths and paths with `..`. */
export async function listZip(bytes: Uint8Array): Promise<Member[]> {
  checkLimit('artifactBytes', bytes.length, 'The size of the zip')
  const buffer = bufferOf(bytes)
  return asDamage(async () => {
    const zip = await yauzl.fromBufferPromise(buffer)
    checkLimit('files', zip.entryCount, 'The number of files in the zip')
    const members: Member[] = []
    for await (const entry of zip.eachEntry()) {
      checkLimit('depth', entry.fileName.split('/').length, 'The depth of a path in the zip')
      if (!entry.fileName.endsWith('/')) members.push(await openMember(zip, entry, buffer))
    }
    return members
  })
}

/** One named member of a zip, or `undefined` if there is none. Throws if the zip is damaged or over a limit. */
export async function unzipFile(bytes: Uint8Array, name: string): Promise<Uint8Array | undefined> {
  const [member, twin] = (await listZip(bytes)).filter(({path}) => path === name)
  if (twin) throw new UnreadableReportError(`The zip holds ${name} more than once.`)
  checkLimit('fileBytes', member?.size ?? 0, `The size of ${name}`)
  return member?.read()
}

async function openMember(zip: yauzl.ZipFile, entry: yauzl.Entry, buffer: Buffer): Promise<Member> {
  const {fileName, uncompressedSize: size, compressionMethod: method} = entry
  const header = await zip.readLocalFileHeaderPromise(entry)
  // No checksum covers a name, and with a damaged name a red report might no longer match the globs.
  if (!header.fileName.equals(entry.fileNameRaw)) throw new Error(`${fileName} has two different names`)
  const stored = buffer.subarray(header.fileDataStart, header.fileDataStart + entry.compressedSize)
  const expand = (data: Buffer, options: object): Buffer => {
    if (entry.isEncrypted() || (method !== STORED && method !== DEFLATED)) {
      throw new UnreadableReportError(`${fileName} is encrypted, or compressed with something other than deflate.`)
    }
    return method === STORED ? data : inflateRawSync(data, options)
  }
  const read = (): Buffer => {
    const data = expand(stored, {maxOutputLength: size + 1})
    if (data.length !== size || crc32(data) !== entry.crc32) throw new Error(`${fileName} fails its checksum`)
    return data
  }
  return {
    path: posix.normalize(fileName),
    size,
    read: () => asDamage(read),
    peek: length => asDamage(() => expand(stored.subarray(0, length), {finishFlush: constants.Z_SYNC_FLUSH}))
  }
}

async function asDamage<T>(action: () => T | Promise<T>): Promise<T> {
  try {
    return await action()
  } catch (error) {
    if (error instanceof UnreadableReportError) throw error
    throw new UnreadableReportError(`The zip is damaged or unsafe: ${messageOf(error).replace(/\.$/, '')}.`, {
      cause: error
    })
  }
}

function bufferOf(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength)
}
