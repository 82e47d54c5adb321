/** The user's work tree, which `init` and `doctor` read: its files, its workflows and a few facts from git. */
import {existsSync, readdirSync, readFileSync, statSync} from 'node:fs'
import {join} from 'node:path'
import {TrainError} from '../../errors.js'
import {Git} from '../../git/git.js'
import {WORKFLOWS_FOLDER} from '../../policy/policy.js'
import {decodeText} from '../../text/codec.js'
import {parseWorkflow, type Workflow} from '../../workflow/parse.js'

const USUAL_BASES = ['main', 'master', 'trunk', 'develop']

/**
 * How a commit was made. GitHub has written a `web` commit itself, for a squash or an edit on the site. A `replayed` one
 * was committed by someone other than its author, as a rebase does.
 */
export type CommitOrigin = 'merge' | 'web' | 'replayed' | 'direct'

export interface CheckoutFacts {
  /** The branch that entries land on. */
  base: string
  /** `OWNER/REPO`, if the `origin` remote tells. */
  repository?: string
  /** The files that git tracks. */
  paths: string[]
  /** The subjects of the newest commits on the first-parent line. */
  subjects: string[]
  /** How each of those commits was made. */
  origins?: CommitOrigin[]
}

/** A work tree as it is on disk, or as it would be with `overlay` written over it. */
export class Checkout {
  readonly workflows: Workflow[]

  constructor(
    readonly root: string,
    readonly facts: CheckoutFacts,
    private readonly overlay = new Map<string, Uint8Array>()
  ) {
    const folder = join(root, WORKFLOWS_FOLDER)
    const saved = existsSync(folder) ? readdirSync(folder).map(name => `${WORKFLOWS_FOLDER}/${name}`) : []
    const paths = new Set([...saved, ...overlay.keys()].filter(path => path.startsWith(`${WORKFLOWS_FOLDER}/`)))
    this.workflows = [...paths].sort().flatMap(path => {
      const text = /\.ya?ml$/.test(path) ? this.text(path) : undefined
      return text === undefined ? [] : [parseWorkflow(path, text)]
    })
  }

  bytes(path: string): Uint8Array | undefined {
    const file = join(this.root, path)
    return this.overlay.get(path) ?? (existsSync(file) && statSync(file).isFile() ? readFileSync(file) : undefined)
  }

  text(path: string): string | undefined {
    const bytes = this.bytes(path)
    return bytes && decodeText(bytes)
  }

  workflow(file: string): Workflow | undefined {
    return this.workflows.find(workflow => workflow.file === file)
  }

  withFiles(files: Iterable<[string, Uint8Array]>): Checkout {
    return new Checkout(this.root, this.facts, new Map([...this.overlay, ...files]))
  }

  withBase(base: string): Checkout {
    return new Checkout(this.root, {...this.facts, base}, this.overlay)
  }
}

/** The output of a git command. Undefined if it fails or prints nothing. */
export async function tryGit(git: Git, ...args: string[]): Promise<string | undefined> {
  const {code, stdout} = await git.attempt(args)
  return (code === 0 && stdout.toString().replace(/\n$/, '')) || undefined
}

/** `OWNER/REPO` of a remote's address, by HTTP or SSH. */
export function repositoryOf(url: string | undefined): string | undefined {
  return /^(?:[\w+]+:\/\/[^/]+\/|[^/]+:)([\w.-]+\/[\w.-]+?)(?:\.git)?\/?(?:#.*)?$/.exec(url ?? '')?.[1]
}

async function guessDefaultBranch(git: Git): Promise<string> {
  const head = await tryGit(git, 'symbolic-ref', '--quiet', 'refs/remotes/origin/HEAD')
  if (head) return head.replace('refs/remotes/origin/', '')
  const refs = await git.lines(['for-each-ref', '--format=%(refname)', 'refs/heads', 'refs/remotes/origin'])
  const usual = USUAL_BASES.find(name => refs.some(ref => ref.replace(/^refs\/(heads|remotes\/origin)\//, '') === name))
  return usual ?? (await tryGit(git, 'branch', '--show-current')) ?? 'main'
}

function originOf([parents = '', author, committer, written, committed]: string[]): CommitOrigin {
  if (parents.includes(' ')) return 'merge'
  if (committer === 'noreply@github.com' && written === committed) return 'web'
  return author === committer ? 'direct' : 'replayed'
}

export async function openCheckout(folder: string): Promise<Checkout> {
  const isFolder = existsSync(folder) && statSync(folder).isDirectory()
  const root = isFolder ? await tryGit(new Git(folder), 'rev-parse', '--show-toplevel') : undefined
  if (!root) {
    const hint = 'Run this in a clone of your repository, or name one with --repo.'
    throw new TrainError({code: 'not-a-checkout', message: `${folder} is not in a git work tree.`, hint})
  }
  const git = new Git(root)
  const [base, origin, paths, log] = await Promise.all([
    guessDefaultBranch(git),
    tryGit(git, 'config', 'remote.origin.url'),
    tryGit(git, 'ls-files', '-z'),
    tryGit(
      git,
      'log',
      '--first-parent',
      '--no-show-signature',
      '--max-count=50',
      '--format=%p%x00%ae%x00%ce%x00%at%x00%ct%x00%s'
    )
  ])
  const commits = log?.split('\n').map(line => line.split('\0')) ?? []
  return new Checkout(root, {
    base,
    repository: repositoryOf(origin),
    paths: paths?.split('\0').filter(Boolean) ?? [],
    subjects: commits.map(fields => fields.at(-1) ?? ''),
    origins: commits.map(originOf)
  })
}
