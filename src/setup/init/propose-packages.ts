/** Proposes `packages` for the gates of a workspace in which each package has a workflow of its own. */
import {joinPath} from '../../graph/file-kinds.js'
import type {Workspace} from '../../graph/packages/workspace.js'
import {Project} from '../../graph/project.js'
import {recordOf, stringOf} from '../../graph/scan/values.js'
import {undeclaredImports} from '../../graph/undeclared.js'
import {pathMatcher} from '../../policy/patterns.js'
import {readYaml} from '../../text/yaml.js'
import {pathIn} from '../../train/file-tree.js'
import type {Workflow} from '../../workflow/parse.js'
import {graphSourceOf} from '../analysis/checkout-graph.js'
import type {Checkout} from '../analysis/checkout.js'
import {readScript} from '../analysis/shell.js'
import type {GateDraft} from '../templates/policy.js'

/** Commands that install or prepare, and so say nothing of what a workflow judges. */
const PREPARES =
  /^((corepack )?(npm|pnpm|yarn|bun) (ci|i|install)\b|yarn( -\S+)*$|corepack (enable|prepare)|(sudo )?apt|rustup |cargo (fetch|install)|go (mod download|install)|mkdir |set |$)/
const BY_NAME = [
  /^npm\b.*/.source + /\s(?:-w|--workspace)[ =]/.source,
  /^(?:npx |corepack )?(?:pnpm|turbo|bun)\b.*\s(?:-F|--filter)[ =]/.source,
  /^(?:corepack )?yarn workspace /.source,
  /^cargo\b.*\s(?:-p|--package)[ =]/.source
].map(source => new RegExp(source))
const NAME = /(?:\s(?:-w|--workspace|-F|--filter|-p|--package)[ =]|yarn workspace )["']?([^\s"']+)/g
const FOLDER = /\s(?:--prefix|--cwd|--dir|-C|--manifest-path)[ =]["']?([^\s"']+)|^go \w+.* (\.\/[\w/.-]+)\/\.\.\.$/g
/** Flags by which a command goes beyond the package that it starts in, or names. */
const WIDENS = /\s(--workspaces|--all|-ws|-r|--recursive)(\s|$)|^cargo\b.*\s--workspace(\s|$)|[ ="']\.\.[./]/

/** The packages that a command works on. Undefined if that may be all. */
function packagesOfCommand(command: string, cwd: string | undefined, workspace: Workspace): string[] | undefined {
  if (PREPARES.test(command)) return []
  if (cwd === undefined || WIDENS.test(command)) return undefined
  const ownerOf = (path: string | undefined): string[] =>
    path === undefined ? [] : [workspace.ownerOf(pathIn(path, 'package.json')) ?? []].flat()
  const names = BY_NAME.some(pattern => pattern.test(command)) ? [...command.matchAll(NAME)] : []
  const found = [
    // pnpm's `name...` adds the dependencies, as the train does.
    ...names.map(([, name = '']) => workspace.find(name.replace(/\^?\.\.\.$/, ''))),
    ...[...command.matchAll(FOLDER)].map(([, flag, pattern]) => ownerOf(joinPath(cwd, flag ?? pattern ?? '')))
  ]
  if (found.length === 0) found.push(ownerOf(cwd))
  return found.every(folders => folders.length > 0) ? found.flat() : undefined
}

/** The packages that all of a workflow's commands keep to. Undefined if any may go beyond. */
function packagesOfCommands({text}: Workflow, workspace: Workspace): string[] | undefined {
  const top = recordOf(readYaml(text).value)
  const defaultOf = (scope: Record<string, unknown>): unknown =>
    recordOf(recordOf(scope.defaults).run)['working-directory']
  const found: (string[] | undefined)[] = []
  for (const job of Object.values(recordOf(top.jobs)).map(recordOf)) {
    if (!Array.isArray(job.steps)) return undefined
    for (const step of job.steps.map(recordOf)) {
      if (typeof step.uses === 'string' && !/^actions\/|setup|cache|toolchain|install|codecov/i.test(step.uses))
        return undefined
      let cwd = joinPath('', stringOf(step['working-directory'] ?? defaultOf(job) ?? defaultOf(top)) ?? '')
      for (const {expanded} of readScript(stringOf(step.run) ?? '', new Map())) {
        const to = /^cd ["']?([^\s"']+)/.exec(expanded)?.[1]
        if (to) cwd = cwd === undefined ? undefined : joinPath(cwd, to)
        else found.push(packagesOfCommand(expanded, cwd, workspace))
      }
    }
  }
  return found.includes(undefined) ? undefined : found.flatMap(folders => folders ?? [])
}

/** A gate's packages by their folders, and the globs of its filter that reach into other packages. */
function scopeOf(gate: GateDraft, checkout: Checkout, workspace: Workspace): {folders: string[]; paths: string[]} {
  const workflow = checkout.workflow(gate.workflow ?? '')
  const globs = (gate.onlyPaths ?? []).filter(glob => !glob.startsWith('!'))
  const ownerOf = (glob: string): string | undefined => workspace.ownerOf(glob.replace(/[*?[{(].*/s, 'package.json'))
  const filtered = globs.flatMap(glob => ownerOf(glob) ?? [])
  // A filter that names no package is for a narrow job, and is left as it is.
  const run =
    workflow && (globs.length === 0 || filtered.length > 0) ? packagesOfCommands(workflow, workspace) : undefined
  const owned = checkout.facts.paths.filter(path => workspace.ownerOf(path) !== undefined)
  const paths = globs.filter(glob => ownerOf(glob) === undefined && owned.some(pathMatcher([glob])))
  // What the filter lists only because the package depends on it need not be listed again.
  const needed = workspace.closureOf(run ?? []).folders
  return {folders: [...new Set([...(run ?? []), ...filtered.filter(folder => !needed.has(folder))])], paths}
}

/** Returns the gates, with `packages` in place of a path filter for each whose workflow is for some packages only. */
export async function proposePackages(checkout: Checkout, gates: readonly GateDraft[]): Promise<GateDraft[]> {
  if (gates.filter(({workflow}) => workflow).length < 2) return [...gates]
  const {files, facts} = await graphSourceOf(checkout)
  const {workspace} = await Project.read(files, facts, {imports: false})
  const scopes = gates.map(gate => scopeOf(gate, checkout, workspace))
  const distinct = new Set(scopes.map(({folders}) => JSON.stringify(folders.toSorted())).filter(each => each !== '[]'))
  if (distinct.size < 2) return [...gates]
  const project = await Project.read(files, facts, {imports: true})
  const nameOf = (folder: string): string => {
    const name = workspace.members.find(member => member.folder === folder)?.name
    return name && workspace.find(name).length === 1 ? name : folder || '.'
  }
  return gates.map((gate, index) => {
    const {folders = [], paths} = scopes[index] ?? {}
    if (folders.length === 0) return gate
    for (let missing; (missing = undeclaredImports(project, workspace.closureOf(folders))).length > 0;)
      folders.push(...missing.map(({folder}) => folder))
    return {...gate, packages: folders.map(nameOf), paths, onlyPaths: undefined}
  })
}
