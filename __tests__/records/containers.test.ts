import {createHash} from 'node:crypto'
import {mkdirSync, mkdtempSync, rmSync, symlinkSync, truncateSync, writeFileSync} from 'node:fs'
import {tmpdir} from 'node:os'
import {dirname, join} from 'node:path'
import {afterAll, describe, expect, test} from '@jest/globals'
import {zipSync} from 'fflate'
import {LIMITS, readArtifact, readFolder, unzipFile} from '../../src/records/index.js'
import {GREEN, json, RED} from './samples.js'

const verdicts = reports => reports.map(({file, verdict}) => `${file} ${verdict}`)
const refused = problem => [expect.objectContaining({verdict: 'unreadable', problem: expect.stringMatching(problem)})]

function zip(files, level = 6) {
  const entries = Object.entries(files).map(([path, text]) => [path, Uint8Array.from(Buffer.from(text))])
  return Buffer.from(zipSync(Object.fromEntries(entries), {level, mtime: '2020-02-02'}))
}

/** Rewrites the size that the zip's directory declares for every member. */
function declaring(size, bytes) {
  for (let at = bytes.indexOf('PK\x01\x02'); at >= 0; at = bytes.indexOf('PK\x01\x02', at + 1)) {
    bytes.writeUInt32LE(size, at + 24)
  }
  return bytes
}

describe('an artifact', () => {
  const read = (bytes, globs = [], digest?) => readArtifact({name: 'junit', bytes, digest}, globs)
  const mixed = zip({'a.xml': GREEN, '.out/b.xml': RED, 'cut.json': '{"te', 'cover.xml': '<coverage/>', 'dir/': ''})

  test('gives its reports, damaged ones included, and leaves out other files', async () => {
    expect(verdicts(await read(mixed))).toEqual([
      'junit/a.xml green',
      'junit/.out/b.xml red',
      'junit/cut.json unreadable'
    ])
  })

  test('is narrowed by globs', async () => {
    expect(verdicts(await read(mixed, ['./**/*.xml', '!a.xml']))).toEqual(['junit/.out/b.xml red'])
    expect(verdicts(await read(mixed, ['!**/*.xml']))).toEqual(['junit/cut.json unreadable'])
  })

  test('may be one plain file', async () => {
    const artifact = {name: 'junit.xml', bytes: Buffer.from(RED)}
    expect(verdicts(await readArtifact(artifact, ['**/*.xml']))).toEqual(['junit.xml red'])
    expect(await readArtifact(artifact, ['*.json'])).toEqual([])
    expect(await read(Buffer.from('<coverage/>'))).toEqual([])
  })

  test('must match its digest', async () => {
    const digest = `sha256:${createHash('sha256').update(mixed).digest('hex')}`
    expect(await read(mixed, [], digest)).toHaveLength(3)
    expect(await read(zip({'a.xml': GREEN}), [], digest)).toEqual(refused(/digest/))
  })

  test.each(['../a.xml', '/a.xml', 'b/../../a.xml', '..\\a.xml', 'C:/a.xml'])('may not hold %s', async path => {
    expect(await read(zip({'ok.xml': GREEN, [path]: GREEN}), ['ok.xml'])).toEqual(refused(/path/))
  })

  test('is refused however it is cut', async () => {
    for (let end = 0; end < mixed.length; end++) expect(await read(mixed.subarray(0, end))).toEqual(refused(/zip/))
  })

  test('is refused when a stored byte or a name has changed', async () => {
    const bytes = zip({'a.xml': GREEN, 'b.xml': RED}, 0).toString('latin1')
    expect(await read(Buffer.from(bytes.replace('failure', 'failurf'), 'latin1'))).toEqual(refused(/checksum/))
    expect(await read(Buffer.from(bytes.replace('b.xml', 'b.xmm'), 'latin1'))).toEqual(refused(/two different names/))
  })

  test('may not expand beyond the size that it declares', async () => {
    expect(await read(declaring(10, zip({'a.xml': GREEN})))).toEqual(refused(/damaged/))
  })

  test('is held to the limits before anything is expanded', async () => {
    const many = Object.fromEntries(Array.from({length: 20}, (_, index) => [`${index}.xml`, GREEN]))
    expect(await read(declaring(LIMITS.fileBytes, zip(many)))).toEqual(refused(/total size.*2048 MiB/))
    expect(await read(zip({[`${'a/'.repeat(LIMITS.depth)}a.xml`]: GREEN}))).toEqual(refused(/depth/))
  })

  test('may not claim too many files', async () => {
    // More than 65,535 takes the zip64 form of the closing records.
    const [record, locator] = [Buffer.alloc(56), Buffer.alloc(20)]
    record.write('PK\x06\x06')
    record.writeUInt32LE(LIMITS.files + 1, 32)
    locator.write('PK\x06\x07')
    expect(await read(Buffer.concat([record, locator, zip({})]))).toEqual(refused(/number of files/))
  })

  test('refuses an oversized report, but passes over an oversized video', async () => {
    const bytes = declaring(LIMITS.fileBytes + 1, zip({'a.xml': GREEN, 'run.mp4': '\0\0\0 ftyp'}))
    expect(await read(bytes)).toEqual(refused(/128 MiB/))
  })

  test('gives up one member by name', async () => {
    expect(Buffer.from(await unzipFile(mixed, 'a.xml')).toString()).toBe(GREEN)
    expect(await unzipFile(mixed, 'none')).toBeUndefined()
    await expect(unzipFile(mixed.subarray(0, 90), 'a.xml')).rejects.toThrow(/damaged/)
    await expect(unzipFile(zip({'a.xml': GREEN, './a.xml': RED}), 'a.xml')).rejects.toThrow(/more than once/)
  })
})

describe('a folder', () => {
  const scratch = mkdtempSync(join(tmpdir(), 'merge-train-records-'))
  afterAll(() => rmSync(scratch, {recursive: true}))

  function folder(files) {
    const root = mkdtempSync(join(scratch, 'tree-'))
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(root, path)), {recursive: true})
      writeFileSync(join(root, path), text)
    }
    return root
  }

  test('is searched but for .git and, unless a glob names it, node_modules', async () => {
    const root = folder({'.out/a.xml': GREEN, 'pom.xml': '<project/>', '.git/b.xml': RED, 'node_modules/c.xml': RED})
    expect(verdicts(await readFolder(root, ['**/*.xml', './.out/a.xml', 'none/*']))).toEqual(['.out/a.xml green'])
    expect(verdicts(await readFolder(root, ['node_modules/*.xml', '.git/*']))).toEqual(['node_modules/c.xml red'])
  })

  test('follows links only inside itself', async () => {
    const [root, outside] = [folder({'build/a.xml': RED}), folder({'b.xml': GREEN})]
    symlinkSync('build', join(root, 'latest'))
    symlinkSync(outside, join(root, 'away'))
    expect(verdicts(await readFolder(root, ['latest/*.xml']))).toEqual(['latest/a.xml red'])
    expect(verdicts(await readFolder(root, ['**/*.xml']))).toEqual(['build/a.xml red'])
    expect(await readFolder(root, ['away/*.xml'])).toEqual(refused(/out of the work tree/))
    expect(await readFolder(root, ['../*/b.xml'])).toEqual(refused(/out of the work tree/))
    symlinkSync(join(outside, 'b.xml'), join(root, 'b.xml'))
    expect(await readFolder(root, ['*.xml'])).toEqual(refused(/out of the work tree/))
  })

  test('keeps its own path out of ids', async () => {
    const root = folder({})
    const file = {name: join(root, 'src/a.test.js'), status: 'failed', assertionResults: []}
    writeFileSync(join(root, 'jest.json'), json({testResults: [file]}))
    const [report] = await readFolder(root, [])
    expect(report.cases[0].id).toBe('src/a.test.js (outside any test)')
  })

  test('is held to the limits', async () => {
    const root = folder({'a.xml': GREEN, [`${'d/'.repeat(LIMITS.depth + 1)}b.xml`]: GREEN})
    truncateSync(join(root, 'a.xml'), LIMITS.fileBytes + 1)
    expect(await readFolder(root, ['a.xml'])).toEqual(refused(/128 MiB/))
    expect(await readFolder(root, ['d/**'])).toEqual(refused(/depth/))
  })
})
