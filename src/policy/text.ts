/** Decodes a configuration file as editors save it: UTF-8 or UTF-16, with or without a byte-order mark, or Latin-1. */
export function decodeText(bytes: Uint8Array): string {
  return new TextDecoder(encodingOf(bytes)).decode(bytes).replace(/\r\n?/g, '\n')
}

function encodingOf(bytes: Uint8Array): string {
  const [first, second] = bytes
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) return 'utf-16le'
  if ((first === 0xfe && second === 0xff) || (first === 0 && second)) return 'utf-16be'
  try {
    new TextDecoder('utf-8', {fatal: true}).decode(bytes)
    return 'utf-8'
  } catch {
    return 'windows-1252'
  }
}

/** A file that is to be written back. Its line ends are left in the text, and `save` restores its encoding and mark. */
export function openText(bytes: Uint8Array): {text: string; save: (text: string) => Uint8Array} {
  const encoding = encodingOf(bytes)
  const whole =
    encoding === 'windows-1252'
      ? Buffer.from(bytes).toString('latin1')
      : new TextDecoder(encoding, {ignoreBOM: true}).decode(bytes)
  const mark = whole.startsWith('\uFEFF') ? '\uFEFF' : ''
  const save = (text: string): Uint8Array => {
    const isNarrow = encoding === 'windows-1252' && !/[\u0100-\uFFFF]/.test(text)
    const saved = Buffer.from(mark + text, encoding.startsWith('utf-16') ? 'utf16le' : isNarrow ? 'latin1' : 'utf8')
    return encoding === 'utf-16be' ? saved.swap16() : saved
  }
  return {text: whole.slice(mark.length), save}
}
