/** Turns a file's bytes into text. This is the only place that chooses an encoding: see Choices in docs/design.md. */
import {isUtf8} from 'node:buffer'
import iconv from 'iconv-lite'

/** How much evidence an encoding needs. A report can hold any bytes that a test printed, and a saved file cannot. */
interface Evidence {
  /** Unmarked UTF-16 is recognised by a zero byte in each of this many opening characters. */
  utf16Chars: number
  /** A file is still UTF-8 with this many invalid bytes for each valid character outside ASCII. */
  strayBytesPerChar: number
}

const SAVED_FILE: Evidence = {utf16Chars: 1, strayBytesPerChar: 1}
const REPORT: Evidence = {utf16Chars: 4, strayBytesPerChar: Infinity}

export const asBuffer = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength)

/** The bytes outrank an XML declaration, which is often wrong. */
export function encodingOf(bytes: Uint8Array, {utf16Chars, strayBytesPerChar} = SAVED_FILE): string {
  const buffer = asBuffer(bytes)
  const opening = buffer.toString('latin1', 0, 200)
  if (new RegExp(`^(\xff\xfe|([^\0]\0){${utf16Chars}})`).test(opening)) return 'utf-16le'
  if (new RegExp(`^(\xfe\xff|(\0[^\0]){${utf16Chars}})`).test(opening)) return 'utf-16be'
  if (opening.startsWith('\xef\xbb\xbf') || isUtf8(buffer)) return 'utf-8'
  const declared = /^\s*<\?xml[^>]*encoding\s*=\s*["']([\w-]+)/.exec(opening)?.[1]
  if (declared && !/^(utf|us-ascii)/i.test(declared)) return new TextDecoder(declared).encoding
  const lossy = buffer.toString()
  let [valid, stray] = [0, 0]
  for (let at = 0; at < lossy.length; at++) {
    if (lossy[at] === '\uFFFD') stray++
    else if (lossy.charCodeAt(at) > 0x7f) valid++
  }
  return valid > 0 && stray <= valid * strayBytesPerChar ? 'utf-8' : 'windows-1252'
}

function decode(bytes: Uint8Array, evidence: Evidence): string {
  return iconv.decode(asBuffer(bytes), encodingOf(bytes, evidence)).replace(/^\uFEFF+/, '')
}

/** Reads a file that a person saved, such as a policy or a workflow. Every line end becomes LF. */
export function decodeText(bytes: Uint8Array): string {
  return decode(bytes, SAVED_FILE).replace(/\r\n?/g, '\n')
}

/** Reads a test report. Its line ends stay as they are. */
export function decodeReport(bytes: Uint8Array): string {
  return decode(bytes, REPORT)
}
