import {describe, expect, test} from '@jest/globals'
import {readPolicy} from '../../src/policy/parse.js'
import {openText} from '../../src/text/edit.js'
import {valueIn, withValues} from '../../src/train/edits/fields.js'
import {addChangelogSection, nextVersion} from '../../src/train/edits/versions.js'
import {startTrain, WITH_RECORDS} from '../support/train.js'
import {dashboard, dryRun, testedTrees, told, waiting} from './support.js'

const manifest = (version: string, name = 'app') => `{\n  "name": "${name}",\n  "version": "${version}"\n}\n`
const CHANGELOG = '# Changes\n\n## 1.0.0\n\n- First.\n'
const STAMP = {
  versions: [{file: 'package.json', pattern: '"version": "{version}"'}, {file: 'VERSION'}],
  changelog: 'CHANGELOG.md',
  fragments: 'changes'
}

async function stamped(policy = {}, files = {}) {
  const train = await startTrain({
    gate: WITH_RECORDS,
    policy: {'land-via': 'push', stamp: STAMP, ...policy},
    files: {
      'package.json': manifest('1.0.0'),
      VERSION: '1.0.0\n',
      'CHANGELOG.md': CHANGELOG,
      'changes/README.md': 'How.\n',
      ...files
    }
  })
  const add = (name: string, files = {[`changes/${name}.md`]: `- Add ${name}.\n`}, options = {}) => {
    train.open(name, {files: {[`${name}.txt`]: name, ...files}, ...options})
    train.queue(name)
  }
  const versions = () => train.landed().map(name => train.repo.file('VERSION', train.pulls[name].mergeSha).trim())
  return {train, add, versions}
}

test.each(['each', 'batch'])('versions follow the landings, with no gap where a slot drops out (%s)', async verify => {
  const {train, add, versions} = await stamped({verify})
  add('a')
  add('bad')
  add('c', {'changes/c.minor.md': '- Add c.\n'})
  add('d', {})
  await train.drain(names => (names.includes('bad') ? ['totals'] : []))
  expect([train.landed(), versions()]).toEqual([
    ['a', 'c', 'd'],
    ['1.0.1', '1.1.0', '1.1.1']
  ])
  expect(train.repo.file('package.json')).toBe(manifest('1.1.1'))
  expect(train.repo.file('CHANGELOG.md')).toBe(
    CHANGELOG.replace('## ', '## 1.1.0\n\n- Add c.\n\n## 1.0.1\n\n- Add a.\n\n## ')
  )
  expect(train.repo.paths().filter(path => path.startsWith('changes/'))).toEqual(['changes/README.md'])
  expect(testedTrees(train)).toContain(train.repo.tree('main'))
})

test('the version shows in a dry run, the comment and the dashboard, and a landing costs those behind no run', async () => {
  const {train, add} = await stamped()
  add('a')
  add('b')
  expect(await dryRun(train)).toMatchObject({
    changed: false,
    summary: expect.stringContaining('stamped as `1.0.2`')
  })
  await train.tick()
  expect(told(train, 'b')).toContain('stamped as `1.0.2`')
  expect(dashboard(train)).toContain('stamped as `1.0.1`')
  train.finish('a')
  await train.tick()
  await train.drain()
  expect([train.landed(), train.gateRuns().length]).toEqual([['a', 'b'], 2])
})

test('pull requests that make the same bump by hand each get a version of their own', async () => {
  const {train, add, versions} = await stamped()
  for (const name of ['a', 'b', 'c']) add(name, {'package.json': manifest('1.0.1'), VERSION: '1.0.1\n'})
  add('d', {'package.json': manifest('1.0.0', 'renamed')})
  add('e', {'package.json': manifest('3.0.0'), VERSION: '3.0.0\n'})
  await train.drain()
  expect(versions()).toEqual(['1.0.1', '1.0.2', '1.0.3', '1.0.4', '2.0.0'])
  expect(train.repo.file('package.json')).toBe(manifest('2.0.0', 'renamed'))
  expect(train.repo.log()[0].parents).toEqual([train.pulls.d.mergeSha, train.pulls.e.headSha])
})

test("a stacked child does not fold its parent's fragment again", async () => {
  const {train, add} = await stamped()
  add('a')
  add('b', undefined, {base: 'a'})
  await train.drain()
  expect(train.repo.file('CHANGELOG.md').match(/## .*|- .*/g)).toEqual([
    '## 1.0.2',
    '- Add b.',
    '## 1.0.1',
    '- Add a.',
    '## 1.0.0',
    '- First.'
  ])
})

test('an entry that cannot be stamped is held with the file, and the others go on', async () => {
  const {train, add, versions} = await stamped()
  add('a', {VERSION: 'soon\n'})
  add('b')
  expect(await waiting(train)).toEqual({a: 'stamp-failed'})
  expect(told(train, 'a')).toContain('`VERSION` `does not hold {version}`')
  await train.drain()
  expect([train.landed(), versions()]).toEqual([['b'], ['1.0.1']])
})

test('a fragment that cannot be copied exactly fails the stamp, and the cause is given', async () => {
  const {train, add} = await stamped({}, {'CHANGELOG.md': Buffer.from(`${CHANGELOG}- Zoë\n`, 'latin1')})
  add('a', {'changes/a.md': '- a → b\n'})
  add('b', {'changes/b.md': Buffer.from('- Zo\xc3\xab \xff\n', 'latin1')})
  expect(await waiting(train)).toEqual({a: 'stamp-failed', b: 'stamp-failed'})
  expect(told(train, 'a')).toMatch(/CHANGELOG.md.*windows-1252.*U\+2192/)
  expect(told(train, 'b')).toMatch(/changes\/b.md.*not valid utf-8/)
})

test.each([
  ['version = "{version}"', 'rust-version = "1.70.0"\nminversion = "6.0.0"\na.version = "2.0.0"\nversion = "0.4.1"'],
  ['version: {version}', 'app.kubernetes.io/version: 2.0.0\nversion: 0.4.1'],
  ['version="{version}"', '<app android:version="2.0.0" version="0.4.1">'],
  ['version = "{version}"', '.min_version = "2.0.0", .version = "0.4.1"'],
  ['version={version}', 'pack --api-version=2.0.0 --version=0.4.1'],
  ['app:{version}', 'acme/my-app:2.0.0 acme/app:0.4.1'],
  ['{version}', 'GPL-3.0-only, python:3.11-alpine, 0.4.1'],
  ['VERSION={version}', 'API_VERSION=2.0.0\nVERSION=0.4.1'],
  ['{version} # app', '2.0.0 # app-server\n0.4.1 # app'],
  ['v{version}', 'rev2.0.0 app-v0.4.1']
])('the pattern %j does not fit inside another key', (pattern, text) => {
  expect(valueIn(text, {path: '', pattern, matches: 1})).toBe('0.4.1')
})

describe('a version beside those of dependencies', () => {
  const cargo = (own: string, above = '') => `${above}[package]\nversion = "${own}"\n\n[deps.x]\nversion = "5.0.0"\n`
  const withCargo = (matches = 1, version = '1.0.0') => {
    const versions = [{file: 'Cargo.toml', pattern: 'version = "{version}"', matches}, {file: 'VERSION'}]
    return stamped({stamp: {versions}}, {'Cargo.toml': cargo(version), VERSION: `${version}\n`})
  }

  test.each(['1.0-SNAPSHOT', '2.0rc1', '1.0.dev0'])('is not passed over when the base holds %s', async version => {
    const versions = [{file: 'Cargo.toml', pattern: 'version = "{version}"'}]
    const {train, add} = await stamped({stamp: {versions}}, {'Cargo.toml': cargo(version)})
    add('a')
    expect(await waiting(train)).toEqual({a: 'stamp-failed'})
    expect(told(train, 'a')).toContain(`holds ${version}, which is not three numbers`)
  })

  test.each([
    [{'Cargo.toml': cargo('2.0.0-rc.1')}, 'holds 2.0.0-rc.1, which is not three numbers'],
    [{'Cargo.toml': cargo('2.0.0b1')}, 'holds 2.0.0b1, which is not three numbers'],
    [{VERSION: '1.0.0-SNAPSHOT\n'}, 'holds 1.0.0-SNAPSHOT, which is not three numbers'],
    [{VERSION: 'needs 3.1.4\n1.0.0\n'}, 'holds 3.1.4 where 1.0.0 is expected'],
    [{'Cargo.toml': cargo('2.0')}, 'holds 5.0.0 where 1.0.0 is expected'],
    [{'Cargo.toml': cargo('1.0.0', '[deps.y]\nversion = "7.0.0"\n\n')}, 'holds 7.0.0 where 1.0.0 is expected']
  ])('%j is held', async (files, cause) => {
    const {train, add} = await withCargo()
    add('a', files)
    expect(await waiting(train)).toEqual({a: 'stamp-failed'})
    expect(told(train, 'a')).toContain(cause)
  })

  test('a pre-release is held behind an entry that has moved the version on, too', async () => {
    const {train, add} = await withCargo()
    add('a', {})
    add('rc', {'Cargo.toml': cargo('2.0.0-rc.1')})
    await train.drain()
    expect([train.landed(), await waiting(train)]).toEqual([['a'], {rc: 'stamp-failed'}])
  })

  test("an old bump by hand does not replace the base's pre-release", async () => {
    const {train, add} = await withCargo()
    add('a', {'Cargo.toml': cargo('1.0.1'), VERSION: '1.0.1\n'})
    train.repo.commit('main', {'Cargo.toml': cargo('2.0.0-rc.1'), VERSION: '2.0.0-rc.1\n'})
    await train.drain()
    expect([train.landed(), train.outcomes('a')]).toEqual([[], ['conflict']])
  })

  test('"matches" that reaches a dependency rewrites nothing', async () => {
    const {train, add} = await withCargo(2)
    add('a', {})
    expect(await waiting(train)).toEqual({a: 'stamp-failed'})
  })

  test("an edit next to the version does not bring the entry's old version back", async () => {
    const {train, add} = await stamped()
    add('a', {})
    add('b', {VERSION: '1.0.0\nstable\n'})
    await train.drain()
    expect(train.repo.file('VERSION')).toBe('1.0.2\nstable\n')
  })
})

test.each(['## [{version}] - {date}', '## {date}: {version}'])(
  'the heading %j has the day of the request, so midnight costs no run',
  async heading => {
    const section = (version, date, text) =>
      `${heading.replace('{version}', version).replace('{date}', date)}\n\n- ${text}\n`
    const old = section('1.0.0', '2020-01-02', 'First.')
    const {train, add} = await stamped({stamp: {...STAMP, heading}}, {'CHANGELOG.md': old})
    const {clock} = train.github
    clock.advance(2 * 86_400_000 - (clock.now() % 86_400_000) - 60_000)
    const day = new Date(clock.now()).toISOString().slice(0, 10)
    add('a')
    await train.tick()
    const tested = train.run('a').sha
    clock.advance(120_000)
    await train.drain()
    expect([train.repo.tree('main'), train.gateRuns().length]).toEqual([train.repo.tree(tested), 1])
    expect(train.repo.file('CHANGELOG.md')).toBe(`${section('1.0.1', day, 'Add a.')}\n${old}`)
  }
)

describe('merge=union', () => {
  const rivals = async policy => {
    const train = await startTrain({
      policy,
      files: {'.gitattributes': 'CHANGELOG.md merge=union\n', 'CHANGELOG.md': '- First.\n'}
    })
    for (const name of ['a', 'b'])
      train.open(name, {files: {[`${name}.txt`]: name, 'CHANGELOG.md': `- ${name}\n- First.\n`}})
    await train.queue('a', 'b').drain()
    return train
  }

  test('is honoured where the tested commit lands', async () => {
    expect((await rivals({'land-via': 'push'})).repo.file('CHANGELOG.md')).toBe('- a\n- b\n- First.\n')
  })

  test("is not where GitHub's own merge would conflict", async () => {
    expect((await rivals({})).outcomes('b')).toEqual(['conflict'])
  })
})

test.each([
  ['stamp: {versions: [{file: V}]}', '"stamp" needs "land-via: push"'],
  ['land-via: push\nstamp: {versions: []}', 'must name a file'],
  ['land-via: push\nstamp: {versions: [{file: ../V}]}', 'must be a path from the root'],
  ['land-via: push\nstamp: {versions: [{file: .github/workflows/ci.yml}]}', 'outside .github'],
  ['land-via: push\nstamp: {versions: [{file: V, pattern: v}]}', 'must hold {version} once'],
  ['land-via: push\nstamp: {versions: [{file: V, patern: v}]}', 'Did you mean "pattern"'],
  ['land-via: push\nstamp: {versions: [{file: V}], changelog: C.md}', 'must go with "fragments"'],
  ['upstreams: {lib: {}}', 'Use owner/name'],
  ['upstreams: {a/lib: {submodule: lib, file: F}}', 'must not be set beside "submodule"'],
  ['upstreams: {a/lib: {also-in: [{file: F}]}}', 'must go with "submodule" or "file"'],
  ['upstreams: {a/lib: {preview: true}}', 'must go with "submodule" or "file"']
])('the policy %j is refused', (text, said) => {
  const {problems} = readPolicy(`gates: {test: {command: x}}\n${text}`)
  expect(problems.map(({message, hint}) => `${message} ${hint}`).join()).toContain(said)
})

test.each([
  [[], undefined, '1.2.4'],
  [['c/x.MINOR.md', 'c/y.md'], undefined, '1.3.0'],
  [['c/x.minor.md', 'c/y.major'], undefined, '2.0.0'],
  [['c/major.md'], [1, 2, 9], '1.2.4'],
  [[], [1, 7, 0], '1.3.0'],
  [[], [0, 9, 0], '1.2.4']
])('after 1.2.3, the fragments %j and the written version %j give %s', (fragments, written, expected) => {
  expect(nextVersion([1, 2, 3], {fragments, written}, 'patch')).toBe(expected)
})

test('only the first places of a pattern are written, whatever the white space', () => {
  const field = {path: 'lock', pattern: 'version = "{version}"', matches: 2}
  expect(withValues('version="1.0.0" version =\n"1.0.0" version = "5.0.0"', field, ['1.0.10', '1.0.10'])).toBe(
    'version="1.0.10" version =\n"1.0.10" version = "5.0.0"'
  )
  expect(withValues('version = "1.0.0"', field, ['1.0.1', '1.0.1'])).toBeUndefined()
})

test('a section goes below "Unreleased", or at the end, with the line ends of the file', () => {
  const fold = text =>
    addChangelogSection(text, {heading: '## [{version}]', path: '', fragments: ''}, {version: '1.0.1', date: ''}, [
      '- $& a\n'
    ])
  expect(fold('## [Unreleased]\r\n\r\n## [1.0.0] - May\r\n')).toBe(
    '## [Unreleased]\r\n\r\n## [1.0.1]\r\n\r\n- $& a\r\n\r\n## [1.0.0] - May\r\n'
  )
  expect(fold('# Log')).toBe('# Log\n\n## [1.0.1]\n\n- $& a\n')
})

test.each([
  ['UTF-8 with a mark', text => Buffer.from(`\uFEFF${text}`)],
  ['UTF-16', text => Buffer.from(`\uFEFF${text}`, 'utf16le')],
  ['big-endian UTF-16', text => Buffer.from(text, 'utf16le').swap16()],
  ['Latin-1', text => Buffer.from(text, 'latin1')]
])('a file in %s is written back as it was saved', (_, saved) => {
  const {text, save} = openText(saved('café 1.0.0\r\n'))
  expect(save(text.replace('1.0.0', '1.0.1'))).toEqual(saved('café 1.0.1\r\n'))
})
