/** Edits a file as text, so that every byte outside the edit stays as it was, whether or not it is valid. */
import iconv from 'iconv-lite'
import {asBuffer, encodingOf} from './codec.js'

export type Edit = (text: string) => string | undefined

/** An edit has added a character that the file's encoding lacks. The message follows the file's path in a sentence. */
export class UnencodableError extends Error {
  constructor(encoding: string, character: string) {
    const code = (character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0')
    super(`is saved as ${encoding}, not UTF-8, and cannot store the character U+${code}`)
  }
}

/** While a file is being edited, an invalid byte is stood in for by the lone surrogate at this offset plus the byte. */
const STRAY_OFFSET = 0xdc00
const STRAY = /([\uDC80-\uDCFF])/u
/** These two match in a string of bytes: a byte outside ASCII, and such a byte with its UTF-8 continuation. */
const HIGH_BYTE = /[\x80-\xff]/g
const UTF8_SEQUENCE = /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g

const decode = (bytes: Buffer, encoding: string): string => iconv.decode(bytes, encoding, {stripBOM: false})
const isUtf16 = (encoding: string): boolean => encoding.startsWith('utf-16')

function decodeLosslessly(bytes: Buffer, encoding: string): string {
  // A JavaScript string can hold any UTF-16, valid or not.
  if (isUtf16(encoding)) return decode(bytes, encoding)
  const known = new Map<string, string>()
  const characterOf = (sequence: string): string => {
    const raw = Buffer.from(sequence, 'latin1')
    const character = decode(raw, encoding)
    // In a single-byte encoding, U+FFFD stands for every undefined byte, so it does not say which one was there.
    const isValid = iconv.encode(character, encoding).equals(raw) && (character !== '\uFFFD' || raw.length > 1)
    return isValid ? character : String.fromCharCode(...Array.from(raw, byte => STRAY_OFFSET + byte))
  }
  return bytes.toString('latin1').replace(encoding === 'utf-8' ? UTF8_SEQUENCE : HIGH_BYTE, sequence => {
    const character = known.get(sequence) ?? characterOf(sequence)
    known.set(sequence, character)
    return character
  })
}

function encodeLosslessly(text: string, encoding: string): Buffer {
  if (isUtf16(encoding)) return iconv.encode(text, encoding)
  const fits = (character: string): boolean =>
    character === '\uFFFD' ? encoding === 'utf-8' : decode(iconv.encode(character, encoding), encoding) === character
  const lacking = [...new Set(text)].find(character => !STRAY.test(character) && !fits(character))
  if (lacking) throw new UnencodableError(encoding, lacking)
  const encode = (part: string): Buffer =>
    STRAY.test(part) ? Buffer.of(part.charCodeAt(0) - STRAY_OFFSET) : iconv.encode(part, encoding)
  return Buffer.concat(text.split(STRAY).map(encode))
}

export interface OpenText {
  /** With the file's own line ends, and without its byte-order mark. */
  text: string
  encoding: string
  hasStrayBytes: boolean
  /** Encodes as the file was encoded, or throws an `UnencodableError`. */
  save: (text: string) => Uint8Array
}

export function openText(bytes: Uint8Array): OpenText {
  const encoding = encodingOf(bytes)
  const end = isUtf16(encoding) ? bytes.length - (bytes.length % 2) : bytes.length
  const whole = decodeLosslessly(asBuffer(bytes).subarray(0, end), encoding)
  const mark = whole.startsWith('\uFEFF') ? '\uFEFF' : ''
  return {
    text: whole.slice(mark.length),
    encoding,
    hasStrayBytes: /\p{Surrogate}/u.test(whole),
    save: text => Buffer.concat([encodeLosslessly(mark + text, encoding), bytes.subarray(end)])
  }
}

/** The edited file, or undefined if `edit` returns that. */
export function editText(bytes: Uint8Array, edit: Edit): Uint8Array | undefined {
  const {text, save} = openText(bytes)
  const edited = edit(text)
  return edited === undefined ? undefined : save(edited)
}

/** Adapts an edit that knows only LF. The lines before and after what it changes keep their own line ends. */
export function keepingLineEnds(edit: Edit): Edit {
  const linesOf = (text: string): string[] => text.split(/(?<=\n|\r(?!\n))/)
  return text => {
    const original = linesOf(text)
    const before = original.map(line => line.replace(/\r\n?/, '\n'))
    const edited = edit(before.join(''))
    if (edited === undefined) return undefined
    const after = linesOf(edited)
    const most = Math.min(before.length, after.length)
    let [head, tail] = [0, 0]
    while (head < most && before[head] === after[head]) head++
    while (head + tail < most && before.at(-1 - tail) === after.at(-1 - tail)) tail++
    const lineEnd = /\r\n|\r|\n/.exec(text)?.[0] ?? '\n'
    const changed = after.slice(head, after.length - tail).map(line => line.replace('\n', lineEnd))
    return [...original.slice(0, head), ...changed, ...original.slice(original.length - tail)].join('')
  }
}
