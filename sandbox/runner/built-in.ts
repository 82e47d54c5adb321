import {existsSync, mkdirSync, readdirSync, readFileSync, statSync} from 'node:fs'
import {basename, dirname, join, relative, resolve, sep} from 'node:path'
import picomatch from 'picomatch'
import {addArtifact, removeArtifact, zip, ZIP} from '../core/artifacts.js'
import {SERVER_URL} from '../core/hub.js'
import type {Permissions} from '../core/model.js'
import {Refusal} from '../core/refusal.js'
import {plainResult, type Machine, type StepResult} from './machine.js'

type Inputs = Record<string, string | undefined>

const CHECKOUT = `
git init -q --template= .
git config remote.origin.url "$URL"
git config remote.origin.fetch '+refs/heads/*:refs/remotes/origin/*'
git -c "$AUTH_KEY=$AUTH" fetch -q --no-tags $DEPTH origin "$REF" $BRANCHES
git checkout -q --force --detach FETCH_HEAD
if [ "$PERSIST" != false ]; then git config "$AUTH_KEY" "$AUTH"; fi
`

/** A real fetch with the job's token, of the run's commit unless `ref` says otherwise. */
function checkout(machine: Machine, inputs: Inputs): Promise<StepResult> {
  const {run, token} = machine.job
  const repository = inputs.repository || run.repo.fullName
  const dir = resolve(machine.workspace, inputs.path ?? '')
  const depth = Number(inputs['fetch-depth'] || 1)
  mkdirSync(dir, {recursive: true})
  const env = {
    URL: `${SERVER_URL}/${repository}`,
    REF: inputs.ref || (repository === run.repo.fullName ? run.sha : 'HEAD'),
    DEPTH: depth > 0 ? `--depth=${depth}` : '',
    BRANCHES: depth > 0 ? '' : '+refs/heads/*:refs/remotes/origin/*',
    AUTH_KEY: `http.${run.repo.hub.url}/.extraheader`,
    AUTH: `AUTHORIZATION: basic ${Buffer.from(`x-access-token:${inputs.token || token?.value}`).toString('base64')}`,
    PERSIST: inputs['persist-credentials'] ?? 'true',
    GIT_TERMINAL_PROMPT: '0'
  }
  return machine.spawn('bash', ['-efc', CHECKOUT], {...machine.env(), ...env}, dir)
}

function filesUnder(path: string, hidden: boolean): string[] {
  if (!existsSync(path)) return []
  if (!statSync(path).isDirectory()) return [path]
  return readdirSync(path).flatMap(name =>
    hidden || !name.startsWith('.') ? filesUnder(join(path, name), hidden) : []
  )
}

/** The files that the lines of `path` select, by their path from the folder that all lines have in common. */
function selectFiles(workspace: string, inputs: Inputs): Record<string, Buffer> {
  const lines = (inputs.path ?? '')
    .split('\n')
    .map(line => line.trim())
    .filter(Boolean)
  const patterns = (negated: boolean): string[] =>
    lines.filter(line => line.startsWith('!') === negated).map(line => resolve(workspace, line.replace(/^!/, '')))
  const selects = (globs: string[], file: string): boolean =>
    globs.some(glob => picomatch.isMatch(file, [glob, `${glob}/**`], {dot: true}))
  const starts = patterns(false).map(pattern => picomatch.scan(pattern).base)
  const all = new Set(starts.flatMap(start => filesUnder(start, inputs['include-hidden-files'] === 'true')))
  const files = [...all].filter(file => selects(patterns(false), file) && !selects(patterns(true), file))
  let root = starts[0] ?? workspace
  while (root !== sep && (all.has(root) || !starts.every(start => `${start}${sep}`.startsWith(root + sep))))
    root = dirname(root)
  return Object.fromEntries(files.map(file => [relative(root, file), readFileSync(file)]))
}

function uploadArtifact({job, workspace}: Machine, inputs: Inputs): StepResult {
  const files = selectFiles(workspace, inputs)
  const [first, ...others] = Object.entries(files)
  if (!first)
    return plainResult(
      inputs['if-no-files-found'] === 'error' ? 1 : 0,
      `No files were found with the provided path: ${inputs.path}.\n`
    )
  const unzipped = inputs.archive === 'false'
  if (unzipped && others.length > 0) return plainResult(1, 'Only a single file can be uploaded without an archive.\n')
  const name = unzipped ? basename(first[0]) : inputs.name || 'artifact'
  const old = job.run.repo.artifacts.find(artifact => artifact.job.run === job.run && artifact.name === name)
  if (old && inputs.overwrite === 'true') removeArtifact(old)
  try {
    const days = Number(inputs['retention-days']) || undefined
    const {id, digest} = addArtifact(
      job,
      name,
      unzipped ? first[1] : zip(files),
      unzipped ? 'application/octet-stream' : ZIP,
      days
    )
    return plainResult(0, `Uploaded ${name}.\n`, {
      'artifact-id': String(id),
      'artifact-digest': digest.replace('sha256:', '')
    })
  } catch (error) {
    if (error instanceof Refusal) return plainResult(1, `Failed to CreateArtifact: ${error.message}\n`)
    throw error
  }
}

/** The token reaches this repository alone unless `owner` or `repositories` says otherwise, and dies with the job. */
function createAppToken({job}: Machine, inputs: Inputs): StepResult {
  const {repo} = job.run
  const slug = inputs['app-id'] || inputs['client-id'] || ''
  const app = repo.hub.apps.get(slug)
  if (!app || !inputs['private-key'])
    return plainResult(1, `There is no App "${slug}", or its private key is missing.\n`)
  const named = (inputs.repositories ?? '')
    .split(/[\s,]+/)
    .filter(Boolean)
    .map(name => `${inputs.owner || repo.owner.login}/${name}`)
  const asked = named.length > 0 ? named : inputs.owner ? app.repos : [repo.fullName]
  const wanted = Object.entries(inputs).flatMap(([name, level]) =>
    name.startsWith('permission-') && level ? [[name.slice('permission-'.length), level] as const] : []
  )
  const granted = wanted.every(
    ([scope, level]) => scope === 'metadata' || ['write', level].includes(app.permissions[scope] ?? '')
  )
  if (!granted || asked?.some(name => app.repos?.includes(name) === false))
    return plainResult(1, 'The installation does not grant what was asked for.\n')
  const permissions = wanted.length > 0 ? (Object.fromEntries(wanted) as Permissions) : app.permissions
  const token = repo.hub.issueToken('app', app.account.login, {permissions, repos: asked, bypass: app.bypass})
  job.cleanups.push(() => (token.alive = false))
  return plainResult(0, '', {token: token.value, 'app-slug': slug})
}

/** Equivalents of the actions that workflows commonly use. */
export const BUILT_IN: Record<string, (machine: Machine, inputs: Inputs) => StepResult | Promise<StepResult>> = {
  'actions/checkout': checkout,
  'actions/upload-artifact': uploadArtifact,
  'actions/create-github-app-token': createAppToken,
  'actions/setup-node': () => plainResult(0)
}
