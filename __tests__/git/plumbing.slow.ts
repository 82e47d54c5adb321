import {describe, expect, test} from '@jest/globals'
import {Git} from '../../src/git/git.js'
import {ScratchRepo} from '../../src/local/scratch-repo.js'
import {Repository} from '../../src/local/repository.js'
import type {Entry} from '../../src/train/model.js'
import {Project} from '../local/project.js'

const request = {id: '1', by: 'writer', atMs: 1_800_000_000_000, order: 0, priority: false, fixesBase: false}
const entryAt = (head: string, alreadyApplied: string[] = []): Entry => ({
  id: 'a',
  head,
  title: '',
  message: '--amend $(x)\0',
  request,
  after: [],
  alreadyApplied
})

async function plumbing(project: Project, name = 'train.git') {
  const repository = await Repository.open(project.folder)
  const objects = await ScratchRepo.create(repository, `${project.scratch}/${name}`, {
    name: 'train',
    email: 'train@example.com'
  })
  const base = project.git('rev-parse', 'main')
  /** Combines, and makes the commit readable for the project's own git. */
  const build = async (...args: Parameters<typeof objects.repo.combine>) => {
    const combined = await objects.repo.combine(...args)
    if ('conflicts' in combined) throw new Error(`conflict in ${combined.conflicts.join()}`)
    await objects.share(combined.commit, base)
    return combined
  }
  return {repo: objects.repo, base, build}
}

describe.each(['merge', 'squash', 'rebase'] as const)('%s', method => {
  test("makes git's own tree, and the same commit every time", async () => {
    const project = new Project({list: '1\n2\n3\n4\n5\n6\n'})
    project.commit('a', {list: 'a\n2\n3\n4\n5\n6\n'}, {message: 'First'})
    const head = project.commit('a', {'größe x': '', 'readme.txt': null}, {message: 'Second'})
    project.commit('main', {list: null, moved: '1\n2\n3\n4\n5\nmain\n'})
    const {base, build} = await plumbing(project)
    const built = await build(base, entryAt(head), method)
    expect(await (await plumbing(project, 'again.git')).build(base, entryAt(head), method)).toEqual(built)
    const added = project.git('log', '--first-parent', '--format=%an, %cn: %s', `${base}..${built.commit}`)
    expect(added).toBe(
      {
        merge: 'train, train: --amend $(x)',
        squash: 'author, train: --amend $(x)',
        rebase: 'author, train: Second\nauthor, train: First'
      }[method]
    )
    expect(project.git('rev-list', '--count', `${built.commit}..a`)).toBe(method === 'merge' ? '0' : '2')
    project.git('merge', '--no-edit', 'a')
    expect(built.tree).toBe(project.git('rev-parse', 'main^{tree}'))
  })

  test('names the files of a conflict', async () => {
    const project = new Project()
    const head = project.commit('a', {'größe x': 'a', fine: ''})
    project.commit('main', {'größe x': 'main'})
    const {repo, base} = await plumbing(project)
    expect(await repo.combine(base, entryAt(head), method)).toEqual({conflicts: ['größe x']})
  })

  test('does not apply again what has landed squashed', async () => {
    const project = new Project()
    const parent = project.commit('a', {size: '1\n', gone: ''})
    const head = project.commit('a', {size: '2\n', gone: null})
    project.commit('main', {size: '1\n', gone: ''}, {message: 'Squashed'})
    const {base, build} = await plumbing(project)
    expect((await build(base, entryAt(head, [parent]), method)).tree).toBe(project.git('rev-parse', 'a^{tree}'))
  })

  test('refuses a branch that shares no history with the base', async () => {
    const project = new Project()
    const head = project.commit('a', {stray: ''}, {from: 'nowhere'})
    const {repo, base} = await plumbing(project)
    expect(await repo.combine(base, entryAt(head), method)).toEqual({conflicts: []})
  })
})

test('a rebase leaves out merges, and commits that change nothing', async () => {
  const project = new Project()
  project.commit('a', {same: 'x'}, {message: 'Picked already'})
  project.commit('a', {own: ''}, {message: 'Own'})
  project.commit('main', {same: 'x'})
  project.git('switch', 'a')
  project.git('merge', '--no-edit', 'main')
  const {base, build} = await plumbing(project)
  const {commit} = await build(base, entryAt(project.git('rev-parse', 'a')), 'rebase')
  expect(project.git('log', '--format=%s %ai', `${base}..${commit}`)).toBe('Own 2023-11-14 23:13:20 +0100')
})

test("only the base's union rules are obeyed, and only when asked", async () => {
  const project = new Project({'.gitattributes': '\uFEFF*.log merge=union\r\nkeep.log merge=ours\r\n'})
  const [head, other] = [project.commit('a', {'a.log': 'a\n'}), project.commit('b', {'keep.log': 'b\n'})]
  project.commit('main', {'a.log': 'main\n', 'keep.log': 'main\n'})
  const {repo, base, build} = await plumbing(project)
  await repo.prepare(base, [head], {union: false})
  expect(await repo.combine(base, entryAt(head), 'merge')).toEqual({conflicts: ['a.log']})
  await repo.prepare(base, [head], {union: true})
  expect(project.git('show', `${(await build(base, entryAt(head), 'merge')).commit}:a.log`)).toBe('main\na')
  expect(await repo.combine(base, entryAt(other), 'merge')).toEqual({conflicts: ['keep.log']})
})

test('a missing commit is an error, never a conflict', async () => {
  const {repo, base} = await plumbing(new Project())
  const absent = '1'.repeat(40)
  expect(await repo.fetch([base, absent])).toEqual([absent])
  await expect(repo.combine(base, entryAt(absent), 'merge')).rejects.toThrow('[git-failed]')
})

test('history and files are read as they are', async () => {
  const project = new Project({'dir/*': 'star', 'dir/größe x': ''})
  const first = project.commit('a', {'dir/new': '', outside: ''})
  const second = project.commit('a', {'"odd\\376"': '', '"odd\\377"': ''})
  const {repo, base} = await plumbing(project)
  expect(await repo.graph(base, [second])).toEqual(
    new Map([
      [second, [first]],
      [first, [base]]
    ])
  )
  expect((await repo.firstParents(second, base))?.map(({id}) => id)).toEqual([second, first])
  expect(await repo.firstParents(base, second)).toBeUndefined()
  expect(await repo.commit(base)).toEqual({id: base, tree: project.git('rev-parse', 'main^{tree}'), parents: []})
  expect(String(await repo.readFile(base, 'dir/*'))).toBe('star')
  expect([await repo.readFile(base, 'dir'), await repo.readFile(base, 'none')]).toEqual([undefined, undefined])
  expect(await repo.changedFiles(base, second, 'dir')).toEqual(['dir/new'])
  const paths = (await repo.files(second)).map(({path}) => path)
  expect(paths).toContain('dir/größe x')
  expect(new Set(paths).size).toBe(7)
})

test('git stays in its own folder, even inside a hook', async () => {
  const project = new Project()
  process.env.GIT_DIR = project.scratch
  const git = new Git(project.folder, [['train.word', 'a b']])
  delete process.env.GIT_DIR
  expect(await git.text(['rev-parse', '--git-dir'])).toBe('.git')
  expect(await git.text(['config', 'train.word'])).toBe('a b')
})

test('git that ends without reading its input is a failure, not a crash', async () => {
  const git = new Git(new Project().folder)
  await expect(git.text(['unpack-objects', '--no-such-option'], {input: Buffer.alloc(2 ** 22)})).rejects.toThrow(
    '[git-failed]'
  )
})
