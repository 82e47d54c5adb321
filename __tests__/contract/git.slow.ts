/** The same tests of the `Repo` and `Remote` ports on real git and on the git in memory, so that the two cannot drift. */
import {afterAll, beforeAll, describe, expect, test} from '@jest/globals'
import {memoryGit, realGit} from './git-worlds.js'

const METHODS = ['merge', 'squash', 'rebase']
const ABSENT = 'f'.repeat(40)
const [ONE, TWO, THREE] = ['1', '2', '3'].map(digit => digit.repeat(40))
const REQUESTED_MS = 1_800_000_000_000
const request = {id: '1', by: 'writer', atMs: REQUESTED_MS, order: 0, priority: false, fixesBase: false}

const entryAt = (head, alreadyApplied = []) => ({
  id: '1',
  head,
  title: '',
  message: 'Land it',
  request,
  after: [],
  alreadyApplied
})
/** One line for each character. */
const lines = text => [...text].map(line => `${line}\n`).join('')

/** Every file of a commit: its bytes as Latin-1, marked if it is not a plain file. */
async function contents(repo, commit) {
  const found = {}
  for (const {path, mode, oid} of await repo.files((await repo.commit(commit)).tree)) {
    const text = mode === '160000' ? oid : Buffer.from(await repo.readFile(commit, path)).toString('latin1')
    found[path] = {100644: text, 100755: {executable: text}, 160000: {submodule: text}}[mode]
  }
  delete found['readme.txt']
  return found
}

/** The files at the fork point, the change on the base, the entry's change, and the files or conflicts that result. */
const MERGES = {
  'different files': [{}, {a: 'a'}, {'d/größe b': 'b'}, {a: 'a', 'd/größe b': 'b'}],
  'distant lines': [{f: lines('12345')}, {f: lines('a2345')}, {f: lines('1234b')}, {f: lines('a234b')}],
  'the same edit and another': [{f: lines('12345')}, {f: lines('a2345')}, {f: lines('a234b')}, {f: lines('a234b')}],
  'the same line': [{f: '1\n', 'd/g': '1\n'}, {f: 'a\n', 'd/g': 'a\n'}, {f: 'b\n', 'd/g': 'b\n'}, ['d/g', 'f']],
  'adjacent lines': [{f: lines('1234')}, {f: lines('1a34')}, {f: lines('12b4')}, ['f']],
  'one new file with two contents': [{}, {f: 'a\n'}, {f: 'b\n'}, ['f']],
  'one new file with two modes': [{}, {f: 'a\n'}, {f: {executable: 'a\n'}}, ['f']],
  'an edit and a deletion': [{f: '1\n'}, {f: null}, {f: 'b\n'}, ['f']],
  'a new file in a deleted folder': [{'d/old': '1\n'}, {'d/old': null}, {'d/new': 'b\n'}, {'d/new': 'b\n'}],
  'deletions that empty a folder': [{'d/a': 'a', 'd/b': 'b'}, {'d/a': null}, {'d/b': null}, {}],
  'a mode and an edit': [{f: '1\n'}, {f: 'a\n'}, {f: {executable: '1\n'}}, {f: {executable: 'a\n'}}],
  'distant lines of a binary file': [
    {f: lines('12\u000045')},
    {f: lines('a2\u000045')},
    {f: lines('12\u00004b')},
    ['f']
  ],
  'a submodule moved once': [{s: {submodule: ONE}}, {a: 'a'}, {s: {submodule: TWO}}, {a: 'a', s: {submodule: TWO}}],
  'a submodule moved twice': [{s: {submodule: ONE}}, {s: {submodule: TWO}}, {s: {submodule: THREE}}, ['s']]
}

const UNION = {'.gitattributes': '*.log merge=union\nstrict.log -merge\n'}
const UNIONS = {
  'two additions': [{'d/f.log': '1\n'}, {'d/f.log': lines('1a')}, {'d/f.log': lines('1b')}, {'d/f.log': lines('1ab')}],
  'additions that share lines': [
    {'f.log': '1\n'},
    {'f.log': lines('1xay')},
    {'f.log': lines('1xby')},
    {'f.log': lines('1xaby')}
  ],
  'additions without a last line end': [{'f.log': '1\n'}, {'f.log': '1\na'}, {'f.log': '1\nb'}, {'f.log': '1\na\nb'}],
  'two new files': [{}, {'f.log': 'a\n'}, {'f.log': 'b\n'}, {'f.log': lines('ab')}],
  'a binary file': [{'f.log': '\0\n'}, {'f.log': '\0\na\n'}, {'f.log': '\0\nb\n'}, ['f.log']],
  'a file that a later rule excepts': [
    {'strict.log': '1\n'},
    {'strict.log': 'a\n'},
    {'strict.log': 'b\n'},
    ['strict.log']
  ]
}

describe.each([
  ['real git', realGit],
  ['git in memory', memoryGit]
])('%s', (_, start) => {
  const isReal = start === realGit
  let host
  beforeAll(async () => {
    host = await start()
  })
  afterAll(() => host.close())

  async function combine(repo, onto, entry, method, union = false) {
    expect(await repo.fetch([onto, entry.head])).toEqual([])
    await repo.prepare(onto, [entry.head], {union})
    return repo.combine(onto, entry, method)
  }

  /** The files that result from putting one change on another, or the paths in conflict. */
  async function mergeChanges([files, ours, theirs], method, union = false) {
    const {hosted, repo} = await host.create(files)
    const head = hosted.commit('a', theirs, {from: 'main'})
    const result = await combine(repo, hosted.commit('main', ours), entryAt(head), method, union)
    return result.conflicts ?? contents(repo, result.commit)
  }

  describe.each(METHODS)('combine by %s', method => {
    test.each(Object.keys(MERGES))('%s', async name => {
      expect(await mergeChanges(MERGES[name], method)).toEqual(MERGES[name][3])
    })

    test("has the method's parents, people and messages, and is the same in another clone", async () => {
      const {hosted, repo, remote, clone} = await host.create()
      hosted.commit('a', {one: '1'}, {from: 'main', message: 'First'})
      const head = hosted.commit('a', {two: '2'}, {message: 'Second'})
      const onto = hosted.commit('main', {other: 'o'})
      const built = await combine(repo, onto, entryAt(head), method)
      expect(await combine((await clone()).repo, onto, entryAt(head), method)).toEqual(built)
      expect(await contents(repo, built.commit)).toEqual({one: '1', two: '2', other: 'o'})

      await remote.push([{ref: 'refs/heads/built', to: built.commit, expect: undefined}])
      const added = (await repo.firstParents(built.commit, onto)).map(({id}) => hosted.model.git.commit(id))
      const {name} = hosted.model.git.commit(head).author
      expect(added.map(({author, message, parents}) => [author.name, message, parents.slice(1)])).toEqual(
        {
          merge: [['github-actions[bot]', 'Land it\n', [head]]],
          squash: [[name, 'Land it\n', []]],
          rebase: [
            [name, 'Second\n', []],
            [name, 'First\n', []]
          ]
        }[method]
      )
      expect(added[0]).toMatchObject({tree: built.tree, committer: {name: 'github-actions[bot]', timeMs: REQUESTED_MS}})
    })

    test('does not apply again the commits that landed as a squash', async () => {
      const {hosted, repo} = await host.create({f: '1\n'})
      const parent = hosted.commit('a', {f: 'a\n'}, {from: 'main'})
      const head = hosted.commit('b', {f: 'b\n'}, {from: 'a'})
      const onto = hosted.commit('main', {f: 'a\n'}, {message: 'Squashed'})
      const built = await combine(repo, onto, entryAt(head, [parent]), method)
      expect(await contents(repo, built.commit)).toEqual({f: 'b\n'})
      expect((await repo.commit(built.commit)).parents[0]).toBe(onto)
      if (method !== 'rebase') expect(await repo.combine(onto, entryAt(head), method)).toEqual({conflicts: ['f']})
    })

    test('leaves the tree alone if the base has the change', async () => {
      const {hosted, repo} = await host.create()
      const head = hosted.commit('a', {f: 'a\n'}, {from: 'main'})
      const onto = hosted.commit('main', {f: 'a\n'}, {message: 'The same'})
      const {commit, tree} = await combine(repo, onto, entryAt(head), method)
      expect(tree).toBe((await repo.commit(onto)).tree)
      expect(commit === onto).toBe(method === 'rebase')
    })

    test('takes a head that has merged the base, and has two merge bases with it', async () => {
      const {hosted, repo} = await host.create({f: lines('1234567')})
      const first = hosted.commit('a', {f: lines('a234567')}, {from: 'main'})
      const second = hosted.commit('main', {f: lines('123456m')})
      hosted.commit('a', {}, {merge: second})
      hosted.commit('main', {}, {merge: first})
      const head = hosted.commit('a', {f: lines('A23456m')})
      const built = await combine(repo, hosted.commit('main', {f: lines('a23456M')}), entryAt(head), method)
      expect(await contents(repo, built.commit)).toEqual({f: lines('A23456M')})
    })

    test('refuses an unrelated history, naming no file', async () => {
      const {repo, remote, base} = await host.create()
      const root = await repo.amend(await remote.writeMessageCommit('Root'), [{path: 'f', content: Buffer.from('f')}])
      await repo.fetch([base])
      expect(await repo.combine(base, entryAt(root.commit), method)).toEqual({conflicts: []})
    })

    test('fails on a head that does not exist, which is no conflict', async () => {
      const {repo, base} = await host.create()
      await repo.fetch([base])
      await expect(repo.combine(base, entryAt(ABSENT), method)).rejects.toThrow()
    })
  })

  describe('merge=union', () => {
    test.each(Object.keys(UNIONS))('%s', async name => {
      const [files, ours, theirs, result] = UNIONS[name]
      const expected = Array.isArray(result) ? result : {...UNION, ...result}
      expect(await mergeChanges([{...UNION, ...files}, ours, theirs], 'squash', true)).toEqual(expected)
    })

    test.each([
      ['applies to a rebase', 'rebase', true, UNION, lines('ab')],
      [
        'is read past a byte order mark and CRLF',
        'merge',
        true,
        {'.gitattributes': '\uFEFF*.log merge=union\r\n'},
        lines('ab')
      ],
      ['is ignored unless asked for', 'merge', false, UNION, undefined]
    ])('%s', async (_, method, union, attributes, expected) => {
      const result = await mergeChanges([attributes, {'f.log': 'a\n'}, {'f.log': 'b\n'}], method, union)
      expect(result).toEqual(expected ? expect.objectContaining({'f.log': expected}) : ['f.log'])
    })
  })

  describe('amend', () => {
    test('edits, adds and deletes files, and keeps modes and bytes', async () => {
      const files = {run: {executable: 'old'}, 'gone/f': 'f', s: {submodule: ONE}, kept: 'k'}
      const {hosted, repo} = await host.create(files)
      const commit = hosted.commit('main', {later: 'l'})
      await repo.fetch([commit])
      const edits = [
        {path: 'run', content: Uint8Array.of(0xeb, 0xff)},
        {path: 'new/deep/f', content: Buffer.from('n')},
        {path: 'gone/f', content: undefined},
        {path: 'never/there', content: undefined},
        {path: 's', content: {submodule: TWO}}
      ]
      const built = await repo.amend(commit, edits)
      expect(await contents(repo, built.commit)).toEqual({
        run: {executable: '\xeb\xff'},
        'new/deep/f': 'n',
        s: {submodule: TWO},
        kept: 'k',
        later: 'l'
      })
      expect(await repo.commit(built.commit)).toEqual({
        id: built.commit,
        tree: built.tree,
        parents: (await repo.commit(commit)).parents
      })
      expect(await repo.amend(commit, edits)).toEqual(built)
    })

    test('changes nothing but the parents, if given only those', async () => {
      const {hosted, repo, base} = await host.create()
      const [a, b] = ['a', 'b'].map(name => hosted.commit(name, {[name]: name}, {from: 'main'}))
      await repo.fetch([a, b])
      const {commit, tree} = await repo.amend(a, [], [b, base])
      expect(await repo.commit(commit)).toEqual({id: commit, tree: (await repo.commit(a)).tree, parents: [b, base]})
      expect(await repo.amend(commit, [], [base])).toEqual({commit: a, tree})
    })
  })

  test('commitTree keeps the order of the parents, and gives equal arguments the same commit', async () => {
    const {hosted, repo, base} = await host.create()
    const head = hosted.commit('a', {a: 'a'}, {from: 'main'})
    await repo.fetch([head])
    const {tree} = await repo.commit(head)
    const write = () => repo.commitTree(tree, [base, head], {message: 'Test', atMs: 1_700_000_000_000})
    expect(await repo.commit(await write())).toEqual({id: await write(), tree, parents: [base, head]})
  })

  describe('reading', () => {
    test('graph and firstParents', async () => {
      const {hosted, repo, base} = await host.create()
      const side = hosted.commit('side', {s: 's'}, {from: 'main'})
      const first = hosted.commit('a', {a: 'a'}, {from: 'main'})
      const merge = hosted.commit('a', {}, {merge: 'side'})
      await repo.fetch([merge])
      const graph = async (...args) => Object.fromEntries(await repo.graph(...args))
      expect(await graph(base, [merge, side])).toEqual({[merge]: [first, side], [first]: [base], [side]: [base]})
      expect(await graph(first, [merge])).toEqual({[merge]: [first, side], [side]: [base]})
      expect(await graph(merge, [side])).toEqual({})
      expect(await graph(base, [])).toEqual({})
      expect(await repo.firstParents(merge, base)).toEqual([await repo.commit(merge), await repo.commit(first)])
      expect(await repo.firstParents(merge, merge)).toEqual([])
      expect(await repo.firstParents(merge, side)).toBeUndefined()
      expect(await repo.firstParents(merge, ABSENT)).toBeUndefined()
    })

    test("files are listed in git's order, and only a file can be read", async () => {
      const {repo, base} = await host.create({'a/x': 'x', 'a.b': 'x', a0: '', B: 'b', s: {submodule: ONE}})
      await repo.fetch([base])
      const files = await repo.files((await repo.commit(base)).tree)
      expect(files.map(({path}) => path)).toEqual(['B', 'a.b', 'a/x', 'a0', 'readme.txt', 's'])
      expect(files[1].oid).toBe(files[2].oid)
      expect(await repo.readFile(base, 'a0')).toHaveLength(0)
      for (const path of ['a', 's', 'absent', 'a.b/x', 'a*']) expect(await repo.readFile(base, path)).toBeUndefined()
    })

    test('changedFiles lists additions, deletions, edits and modes under one folder', async () => {
      const {hosted, repo, base} = await host.create({'d/gone': 'g', 'd/edit': '1', 'd/mode': 'm', 'd/same': 's'})
      const changes = {'d/gone': null, 'd/e/moved': 'g', 'd/edit': '2', 'd/mode': {executable: 'm'}, 'dd/f': 'f'}
      const head = hosted.commit('main', changes)
      await repo.fetch([head])
      expect(await repo.changedFiles(base, head, 'd')).toEqual(['d/e/moved', 'd/edit', 'd/gone', 'd/mode'])
      expect(await repo.changedFiles(base, head, 'd/edit')).toEqual(['d/edit'])
      expect(await repo.changedFiles(base, head)).toEqual(['d/e/moved', 'd/edit', 'd/gone', 'd/mode', 'dd/f'])
      expect(await repo.changedFiles(base, head, 'absent')).toEqual([])
      expect(await repo.changedFiles(head, head, 'd')).toEqual([])
    })

    test('diff gives both versions of each file, and readBlobs their contents up to a size', async () => {
      const {hosted, repo, base} = await host.create({'é/gone': 'gone', edit: '', mode: 'm'})
      const head = hosted.commit('main', {'é/gone': null, edit: 'a\n\nb', mode: {executable: 'm'}, s: {submodule: ONE}})
      await repo.fetch([head])
      const changes = await repo.diff(base, head)
      expect(changes.map(({path, before, after}) => [path, before?.mode, after?.mode])).toEqual([
        ['edit', '100644', '100644'],
        ['mode', '100644', '100755'],
        ['s', undefined, '160000'],
        ['é/gone', '100644', undefined]
      ])
      const oids = [changes[0].before.oid, changes[0].after.oid, changes[1].after.oid]
      const read = async bytesMax => {
        const texts = {}
        for await (const {oid, content} of repo.readBlobs(oids, bytesMax))
          texts[oid] = content && `${Buffer.from(content)}`
        return oids.map(oid => texts[oid])
      }
      expect([await read(4), await read(3)]).toEqual([
        ['', 'a\n\nb', 'm'],
        ['', undefined, 'm']
      ])
      await expect(repo.readBlobs([ABSENT], 1)[Symbol.asyncIterator]().next()).rejects.toThrow()
    })

    test('fetch names the commits that do not exist, and gets the others', async () => {
      const {hosted, repo, base} = await host.create()
      const head = hosted.commit('a', {a: 'a'}, {from: 'main'})
      expect(await repo.fetch([ABSENT, head, ONE, ABSENT])).toEqual([ABSENT, ONE])
      expect((await repo.commit(head)).parents).toEqual([base])
      await expect(repo.commit(ABSENT)).rejects.toThrow()
      await expect(repo.readFile(ABSENT, 'a')).rejects.toThrow()
      await expect(repo.files(ABSENT)).rejects.toThrow()
      await expect(repo.graph(base, [ABSENT])).rejects.toThrow()
      await expect(repo.firstParents(ABSENT, base)).rejects.toThrow()
      await expect(repo.changedFiles(base, ABSENT, 'd')).rejects.toThrow()
      await expect(repo.amend(ABSENT, [])).rejects.toThrow()
    })
  })

  describe('the remote', () => {
    const [X, Y] = ['refs/heads/x', 'refs/heads/y']

    /** The branch x is at `old`. `next` follows `old`, and `other` does not. */
    async function pushing() {
      const world = await host.create()
      const {hosted, repo, remote} = world
      const old = hosted.commit('x', {f: 'old'}, {from: 'main'})
      const next = hosted.commit('next', {f: 'next'}, {from: 'x'})
      const other = hosted.commit('other', {f: 'other'}, {from: 'main'})
      await repo.fetch([next, other])
      const push = async (...args) => (await remote.push(...args)).map(({kind}) => kind)
      return {...world, old, next, other, push, at: ref => hosted.model.git.refs().get(ref)}
    }

    test('lists a ref by its whole name, or all under a prefix', async () => {
      const {hosted, remote, base} = await host.create()
      for (const name of ['t/b', 't/a/deep', 'tt', 'x/refs/heads/main']) hosted.push(name, 'main')
      expect(await remote.defaultBranch()).toBe('main')
      expect([...(await remote.list('refs/heads/main'))]).toEqual([['refs/heads/main', base]])
      expect([...(await remote.list('refs/heads/t/*')).keys()]).toEqual(['refs/heads/t/a/deep', 'refs/heads/t/b'])
      expect((await remote.list('refs/heads/t')).size).toBe(0)
    })

    test.each([
      ['moves a ref', X, 'next', 'old', 'done', 'next'],
      ['rewrites a ref', X, 'other', 'old', 'done', 'other'],
      ['deletes a ref', X, undefined, 'old', 'done', undefined],
      ['creates a ref', Y, 'next', undefined, 'done', 'next'],
      ['does not move a ref that is elsewhere', X, 'next', 'other', 'stale', 'old'],
      ['does not delete a ref that is elsewhere', X, undefined, 'other', 'stale', 'old'],
      ['does not create a ref that exists', X, 'next', undefined, 'stale', 'old'],
      ['does not move a ref that is gone', Y, 'next', 'old', 'stale', undefined],
      ['does not delete a ref that is gone', Y, undefined, 'old', 'stale', undefined],
      ['is not checked if the ref is at its target', X, 'old', 'other', 'done', 'old']
    ])('a lease %s', async (_, ref, to, expected, outcome, after) => {
      const world = await pushing()
      expect(await world.push([{ref, to: world[to], expect: world[expected]}])).toEqual([outcome])
      expect(world.at(ref)).toBe(world[after])
    })

    test('a lease is also checked by the server, after the refs were listed', async () => {
      const {hosted, push, at, old, next, other} = await pushing()
      host.github.intercept('git push', {before: () => hosted.push('x', other, {force: true})})
      expect(await push([{ref: X, to: next, expect: old}])).toEqual(['stale'])
      expect(at(X)).toBe(other)
    })

    test.each([true, false])('a stale lease stops the other update only if atomic: %s', async atomic => {
      const {push, at, old, next, other} = await pushing()
      const updates = [
        {ref: X, to: next, expect: other},
        {ref: Y, to: next, expect: undefined}
      ]
      expect(await push(updates, {atomic})).toEqual(['stale', atomic ? 'refused' : 'done'])
      expect([at(X), at(Y)]).toEqual([old, atomic ? undefined : next])
    })

    test.each([true, false])('a rule stops the other update only if atomic: %s', async atomic => {
      const {hosted, push, at, old, next} = await pushing()
      hosted.protect('x', {requirePullRequest: true})
      const updates = [
        {ref: X, to: next, expect: old},
        {ref: Y, to: next, expect: undefined}
      ]
      expect(await push(updates, {atomic})).toEqual(['refused', atomic ? 'refused' : 'done'])
      expect([at(X), at(Y)]).toEqual([old, atomic ? undefined : next])
    })

    test('a dry run checks leases and moves nothing', async () => {
      const {push, at, old, next} = await pushing()
      const updates = [
        {ref: X, to: next, expect: old},
        {ref: Y, to: next, expect: old}
      ]
      expect(await push(updates, {dryRun: true})).toEqual(['done', 'stale'])
      expect(at(X)).toBe(old)
      expect(await push([])).toEqual([])
    })

    test('a lost reply is an unknown outcome, though the ref has moved', async () => {
      const {push, at, old, next} = await pushing()
      host.github.intercept('git push', {failAfter: 502})
      expect(await push([{ref: X, to: next, expect: old}])).toEqual(['unknown'])
      expect(at(X)).toBe(next)
    })

    test('a token that may only read is denied a push, and an unknown one everything', async () => {
      const {clone, base} = await host.create()
      const {repo, remote} = await clone(host.github.userToken('reader'))
      await repo.fetch([base])
      expect(await remote.push([{ref: Y, to: base, expect: undefined}])).toMatchObject([{kind: 'denied'}])
      await expect((await clone('unknown')).remote.list(X)).rejects.toThrow('[permission-missing]')
    })

    test.each(['{"größe": 1}', 'Subject\n\n# not a comment\n\nEnd'])(
      'the message %j reaches another clone',
      async message => {
        const {repo, remote, clone} = await host.create()
        const commit = await remote.writeMessageCommit(message)
        const {tree, parents} = await repo.commit(commit)
        expect([await repo.files(tree), parents]).toEqual([[], []])
        await remote.push([{ref: 'refs/merge-train/state/a', to: commit, expect: undefined}])
        const reader = (await clone()).remote
        expect(await reader.readCommitMessage(commit)).toBe(message)
        await expect(reader.readCommitMessage(ABSENT)).rejects.toThrow()
      }
    )
  })

  describe('the differences that docs/sandbox.md states', () => {
    test('only real git follows a rename', async () => {
      const changes = [{f: lines('12345')}, {f: null, g: lines('12345')}, {f: lines('1234b')}]
      expect(await mergeChanges(changes, 'merge')).toEqual(isReal ? {g: lines('1234b')} : ['f'])
    })

    test('where a file meets a folder, only real git names the file by where it moved it', async () => {
      const conflicts = await mergeChanges([{}, {f: 'a'}, {'f/g': 'b'}], 'merge')
      expect(conflicts).toEqual([expect.stringMatching(isReal ? /^f~[0-9a-f]{40}$/ : /^f$/)])
    })

    test('only real git reads a commit that nobody fetched', async () => {
      const {hosted, repo, base} = await host.create()
      await repo.fetch([base])
      const reading = repo.readFile(hosted.commit('a', {f: 'a'}, {from: 'main'}), 'f')
      if (isReal) expect(String(await reading)).toBe('a')
      else await expect(reading).rejects.toThrow('There is no commit')
    })
  })
})
