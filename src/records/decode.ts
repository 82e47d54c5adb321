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

function wideEncoding([a, b, c, d]: Buffer): string | undefined {
  if ((a === 0xff && b === 0xfe) || (a && b === 0 && c && d === 0)) return 'utf-16le'
  if ((a === 0xfe && b === 0xff) || (a === 0 && b && c === 0 && d)) return 'utf-16be'
  return undefined
}
