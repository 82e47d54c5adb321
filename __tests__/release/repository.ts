import {spawn} from 'node:child_process'
import {once} from 'node:events'
import {readFileSync} from 'node:fs'
import {join, resolve} from 'node:path'
import {Project} from '../local/project.js'

const CLI = resolve(process.env.MERGE_TRAIN_DIST ?? 'dist', 'cli/index.js')

/** Starts the CLI in a project, with none of this process's tokens or addresses. */
export function startCli(project: Project, args: string[], env = {}) {
  const child = spawn(process.execPath, [CLI, ...args], {cwd: project.folder, env: {...project.env, ...env}})
  const output = {stdout: '', stderr: ''}
  child.stdout.setEncoding('utf8').on('data', text => (output.stdout += text))
  child.stderr.setEncoding('utf8').on('data', text => (output.stderr += text))
  const ended = once(child, 'close').then(([exit]) => {
    const json = args.includes('--json') ? JSON.parse(output.stdout) : {}
    return {exit, ...output, ...json, codes: json.errors?.map((error: {code: string}) => error.code)}
  })
  project.beforeRemoval.push(() => (child.kill('SIGKILL'), ended.catch(() => undefined)))
  return {ended, child}
}

/** A project whose `origin` is a bare repository beside it. */
export class Releasing extends Project {
  readonly origin = join(this.scratch, 'origin.git')
  readonly first = this.git('rev-parse', 'main')

  constructor(files = {}) {
    super(files)
    this.git('init', '--quiet', '--bare', '--template=', '--initial-branch=main', this.origin)
    this.git('remote', 'add', 'origin', this.origin)
  }

  there = (...args: string[]) => this.git('--git-dir', this.origin, ...args)
  released = () => this.there('for-each-ref', '--format=%(objectname)', 'refs/heads/release')
  publish = (...refspecs: string[]) => this.git('push', '--quiet', '--force', 'origin', 'main', ...refspecs)
  /** Commits to the base that each add a file of their own name. */
  add = (...names: string[]) => names.map(name => this.commit('main', {[name]: `${name}\n`}, {message: `Add ${name}`}))
  cut = (...args: string[]) => startCli(this, ['cut', 'release', '--json', ...args]).ended

  /** All that a cut must leave as it is. */
  checkout() {
    return {
      index: readFileSync(join(this.folder, '.git/index')),
      refs: this.git('for-each-ref'),
      changes: this.git('--no-optional-locks', 'status', '--porcelain', '--branch'),
      config: this.read('.git/config'),
      leftovers: this.leftovers()
    }
  }
}
