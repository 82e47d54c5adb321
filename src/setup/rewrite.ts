import {isUtf8} from 'node:buffer'

/** Edits a file's text, and saves it as it was saved: in the same encoding, with or without a byte-order mark. */
export function rewrite(bytes: Uint8Array, edit: (text: string) => string | undefined): Uint8Array | undefined {
  const [first, second] = bytes
  const isEven = bytes.length % 2 === 0
  const isBigEndian = isEven && ((first === 0xfe && second === 0xff) || first === 0)
  const isWide = isBigEndian || (isEven && ((first === 0xff && second === 0xfe) || second === 0))
  const encoding = (isWide && 'utf16le') || (isUtf8(bytes) ? 'utf8' : 'latin1')
  const swapped = (buffer: Buffer): Buffer => (isBigEndian ? buffer.swap16() : buffer)
  const text = swapped(Buffer.from(bytes)).toString(encoding)
  const mark = text.startsWith('\uFEFF') ? '\uFEFF' : ''
  const edited = edit(text.slice(mark.length))
  return edited === undefined ? undefined : swapped(Buffer.from(mark + edited, encoding))
}

/** For an edit that knows only LF. */
export function keepingLineEnds(edit: (text: string) => string | undefined): (text: string) => string | undefined {
  return text => {
    const plain = text.replace(/\r\n?/g, '\n')
    const edited = edit(plain)
    return edited === plain ? text : edited?.replaceAll('\n', /\r\n|\r|\n/.exec(text)?.[0] ?? '\n')
  }
}
