import {isUtf8} from 'node:buffer'

/** Decodes a report as it was really saved. A byte-order mark outranks the XML declaration, which is often wrong. */
export function decode(bytes: Uint8Array): string {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength)
  return decodeBuffer(buffer).replace(/^\uFEFF+/, '')
}

function decodeBuffer(buffer: Buffer): string {
  const wide = wideEncoding(buffer)
  if (wide) return new TextDecoder(wide).decode(buffer)
  if (isUtf8(buffer)) return buffer.toString()
  const declared = /^\s*<\?xml[^>]*encoding\s*=\s*["']([\w-]+)/.exec(buffer.toString('latin1', 0, 200))?.[1]
  if (declared && !/^(utf|us-ascii)/i.test(declared)) return new TextDecoder(declared).decode(buffer)
  // One stray byte in a test's output must not change how the names in a UTF-8 file are spelled.
  const lossy = buffer.toString()
  return /[\u0080-\uFFFC]/.test(lossy) ? lossy : new TextDecoder('windows-1252').decode(buffer)
}

/** UTF-16 shows by its mark or, since every report opens in ASCII, by a zero in every other byte. */
function wideEncoding(buffer: Buffer): string | undefined {
  const opening = buffer.toString('latin1', 0, 8)
  if (/^(?:\xff\xfe|(?:[^\0]\0){4})/.test(opening)) return 'utf-16le'
  if (/^(?:\xfe\xff|(?:\0[^\0]){4})/.test(opening)) return 'utf-16be'
  return undefined
}
