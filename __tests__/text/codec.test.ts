import {describe, expect, test} from '@jest/globals'
import fc from 'fast-check'
import iconv from 'iconv-lite'
import {decodeReport, decodeText} from '../../src/text/codec.js'
import {editText, keepingLineEnds} from '../../src/text/edit.js'

const bytesOf = (text: string) => Buffer.from(text, 'latin1')

describe.each([
  ['a saved file', decodeText],
  ['a report', decodeReport]
])('%s', (_, decode) => {
  test.each(['utf-8', 'utf-16le', 'utf-16be'])('is read in %s, with or without a mark', encoding => {
    for (const text of ['name: Zoë\n', 'name: 合計 🚀', 'jobs: {a: {b: 1}}\n'])
      for (const mark of ['', '\uFEFF']) expect(decode(iconv.encode(mark + text, encoding))).toBe(text)
  })

  test.each(['é', '- Zoë\n', '“it’s” – 5 €'])('%j is read in Windows-1252', text =>
    expect(decode(iconv.encode(text, 'windows-1252'))).toBe(text)
  )

  test('stays UTF-8 in spite of a stray byte', () => expect(decode(bytesOf('Zo\xc3\xab \xff'))).toBe('Zoë \uFFFD'))

  test.each([
    ['Shift_JIS', '合計'],
    ['windows-1251', 'корзина']
  ])('is read in the %s that it declares, unless it is valid UTF-8', (encoding, word) => {
    const text = `<?xml version="1.0" encoding="${encoding}"?><a>${word}</a>`
    expect([decode(iconv.encode(text, encoding)), decode(Buffer.from(text))]).toEqual([text, text])
  })
})

test('a saved file stays Latin-1 where a few of its bytes happen to be valid UTF-8', () => {
  const text = 'déjà «\u00A0café\u00A0»'
  expect(decodeText(bytesOf(text))).toBe(text)
})

describe('an edit', () => {
  const noise = fc
    .array(
      fc.oneof(
        fc.uint8Array({maxLength: 4}),
        fc.constantFrom(...['ë', '💀', '\uFFFD', '\r\n'].map(text => Buffer.from(text)))
      )
    )
    .map(parts => Buffer.concat(parts))

  test.each([
    ['utf-8', '# Log', 'new'],
    ['utf-8', '\uFEFF# Log', 'ë 💀'],
    ['utf-16le', '# Log', 'ë 💀'],
    ['utf-16be', '\uFEFF# Log', 'ë 💀'],
    ['windows-1252', `# ${'é '.repeat(200)}`, 'ë €'],
    ['shift_jis', '<?xml version="1.0" encoding="Shift_JIS"?>合計', '円']
  ])('in %s changes no other byte, whatever the file holds (%#)', (encoding, opening, inserted) => {
    const encode = (text: string) => iconv.encode(text, encoding)
    const property = fc.property(noise, noise, (between, last) => {
      const aligned = Buffer.concat([between, Buffer.alloc(between.length % 2)])
      const file = (word: string) => Buffer.concat([encode(opening), encode(word), aligned, encode(word), last])
      expect(editText(file('PLACE'), text => text.replaceAll('PLACE', inserted))).toEqual(file(inserted))
    })
    fc.assert(property, {seed: 1, numRuns: 200})
  })

  test('adds UTF-8 to a UTF-8 file that has a stray byte', () => {
    expect(editText(bytesOf('Zo\xc3\xab \x92'), text => `ë ${text}`)).toEqual(bytesOf('\xc3\xab Zo\xc3\xab \x92'))
  })

  test('fails if the encoding lacks a character', () => {
    expect(() => editText(bytesOf('Zoë'), text => `${text}→`)).toThrow(/windows-1252.*U\+2192/)
  })

  test('that knows only LF keeps mixed line ends around it', () => {
    const edit = keepingLineEnds(text => text.replace('b\n', 'b\nnew\n'))
    expect(edit('a\r\nb\nc\rd\n')).toBe('a\r\nb\nnew\r\nc\rd\n')
  })
})
