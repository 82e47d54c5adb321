/** Measures a tick in repositories with a long history, and with stale pull requests on a history that was replaced. */
import {execFileSync} from 'node:child_process'
import {existsSync, mkdirSync, readFileSync, renameSync, writeFileSync} from 'node:fs'
import {join} from 'node:path'
import {editTree} from '../../sandbox/core/git.js'
import {gitEnv, type BareRepository} from '../../sandbox/git/bare.js'
import {apiRequests, pathOf, Rig} from './rig.js'

const ROUNDS = 3
const ENTRIES = 20
const AUTHOR = {name: 'A', email: 'a@example.com', timeMs: 1_900_000_000_000}

export interface HistoryOptions {
  files: number
  /** Where the generated histories are kept. One that is there already is used again. */
  folder: string
}

/** A line of commits that each edit one file, as input for `git fast-import`. */
function importOf(name: string, commits: number, files: number): string {
  const data = (text: string): string => `data ${text.length}\n${text}`
  return Array.from({length: commits}, (_, index) => {
    const edited = index === 0 ? Array.from({length: files}, (_, file) => file) : [(index * 7919) % files]
    return [
      `commit refs/heads/main\ncommitter A <a@example.com> ${1_500_000_000 + index * 600} +0000\n`,
      data(`Change number ${index} of ${name}\n`),
      ...edited.map(file => `M 644 inline ${pathOf(file)}\n${data(`File ${file}, version ${index}.\n`)}`)
    ].join('')
  }).join('')
}

/** Returns the folder of the history's objects, and its commits, newest first. */
function generate(name: string, commits: number, {files, folder}: HistoryOptions): {objects: string; line: string[]} {
  const dir = join(folder, `${name}-${commits}-${files}.git`)
  const git = (at: string, args: string[], input?: string): string =>
    execFileSync('git', ['--git-dir', at, ...args], {env: gitEnv(), input, encoding: 'utf8', maxBuffer: Infinity})
  if (!existsSync(dir)) {
    mkdirSync(folder, {recursive: true})
    git(`${dir}.draft`, ['init', '--quiet', '--bare'])
    git(`${dir}.draft`, ['fast-import', '--quiet', '--force'], importOf(name, commits, files))
    renameSync(`${dir}.draft`, dir)
  }
  return {objects: join(dir, 'objects'), line: git(dir, ['rev-list', 'main']).trim().split('\n')}
}

/** Puts the base on a history of this many commits, and opens stale pull requests on another of the same length. */
function age({repo}: Rig, commits: number, stale: number, options: HistoryOptions): void {
  const git = repo.model.git as BareRepository
  const histories = ['current', ...(stale > 0 ? ['replaced'] : [])].map(name => generate(name, commits, options))
  mkdirSync(join(git.dir, 'objects', 'info'), {recursive: true})
  writeFileSync(join(git.dir, 'objects', 'info', 'alternates'), histories.map(({objects}) => `${objects}\n`).join(''))
  const {tree} = git.commit(repo.sha())
  const graft = (branch: string, parent: string | undefined, onto: string): void => {
    const sha = git.writeCommit({
      tree: onto,
      parents: [parent ?? ''],
      message: branch,
      author: AUTHOR,
      committer: AUTHOR
    })
    // git serves the whole history. The stand-in's own code, which reads no packs, is told that it ends here.
    git.commit(sha).parents.length = 0
    git.setRef(`refs/heads/${branch}`, sha)
  }
  graft('main', histories[0]?.line[0], tree)
  for (let index = 0; index < stale; index++) {
    graft(`stale-${index}`, histories[1]?.line[index * 10], editTree(git, tree, {[pathOf(index)]: 'Stale.\n'}))
    repo.openPull({head: `stale-${index}`})
  }
}

/** The processor time of the child processes that have ended: the steps, their git, and the git that serves them. */
function childSeconds(): number {
  const [user = 0, system = 0] = readFileSync('/proc/self/stat', 'utf8').split(') ')[1]?.split(' ').slice(13, 15) ?? []
  return (Number(user) + Number(system)) / 100
}

/** The median of three ticks that each land one of 20 entries and refill the line. It needs Linux. */
export function history(options: HistoryOptions, commits: number, stale = 0): Promise<object> {
  return Rig.use({inMemory: false, files: options.files, policy: {}}, async rig => {
    age(rig, commits, stale, options)
    for (let count = 0; count < ENTRIES; count++) rig.ask()
    do await rig.tick()
    while (rig.dispatched())
    const ticks = []
    while (ticks.length < ROUNDS) {
      const before = rig.repo.sha()
      rig.finishShortest()
      rig.pass(10_000)
      const startSeconds = childSeconds()
      const {seconds, requests} = await rig.tick()
      if (rig.repo.sha() === before) continue
      ticks.push({
        cpuSeconds: Math.round(10 * (childSeconds() - startSeconds)) / 10,
        seconds: Math.round(10 * seconds) / 10,
        requests: apiRequests(requests).length,
        gitRequests: requests.filter(({kind}) => kind === 'git').length
      })
      rig.ask()
    }
    return ticks.sort((a, b) => a.cpuSeconds - b.cpuSeconds)[ROUNDS >> 1] ?? {}
  })
}
