/** Finds where a gate depends on the commit that it runs on, and not only on that commit's files. */
import {z} from 'zod'
import {POLICY_PATH, type CommandGate} from '../../policy/policy.js'
import {fill} from '../../workflow/expressions.js'
import {stepName, type Place, type Step} from '../../workflow/parse.js'
import type {Checkout} from './checkout.js'
import {quote} from './diagnostic.js'
import {SAMPLE_BASE_SHA, SAMPLE_PREFIX_SHA} from './event-contexts.js'
import {isPublishingCommand, publishes, usesAction} from './heuristics.js'
import type {TracedJob, TracedStep} from './job-conditions.js'
import {expand, readScript, type Command} from './shell.js'

/**
 * - `history`: reads commits, their messages or the tags that they reach.
 * - `commit-id`: publishes or tags something under the commit's id.
 * - `parent-diff`: compares the commit with its first parent.
 * - `own-diff`: asks git for the commit's own changes. For a clean merge, git lists none.
 */
export type UseKind = 'history' | 'commit-id' | 'parent-diff' | 'own-diff'

export interface CommitUse {
  kind: UseKind
  /** The step or the command, as the start of a sentence. */
  subject: string
  /** The command or the action that shows it. */
  evidence: string
  place: Place
}

type Match = Pick<CommitUse, 'kind' | 'evidence'>

const git = (rest: string): RegExp => new RegExp(String.raw`\bgit(?: +(?:-[Cc] +\S+|--[\w-]+))* +${rest}`)
const PARENT = String.raw`(?:\bHEAD|@|${SAMPLE_PREFIX_SHA})"?[~^]1?(?![\d{~^])`
const LISTS_FILES = String.raw`(?=[^|]* --(?:name-only|name-status|stat|numstat)\b)`
const BASE_OPTION = 'base|since|changed-?since|changed|from-ref|new-from-rev|baseline-commit|compare-branch|diff'

const PARENT_DIFFS = [
  git(String.raw`diff(?:-tree|-index)? [^|]*${PARENT}`),
  // The option of nx, lerna, jest, vitest, pre-commit and the like.
  new RegExp(String.raw`(?:--(?:${BASE_OPTION})[= ]+|_BASE=)["']?(?:\$\(git rev-parse )?${PARENT}`, 'i'),
  // A filter of turbo or pnpm.
  new RegExp(String.raw`(?:--filter|-F)[= ]+\S*\[${PARENT}`)
]
const OWN_DIFFS = [
  /\s--(?:lastCommit|last-commit)\b/,
  git(String.raw`log${LISTS_FILES}[^|]* (?:-1|-n ?1|--max-count=1)\b`),
  git(
    String.raw`(?:show${LISTS_FILES}|diff-tree)(?: +-\S+)*(?: +"?(?:HEAD|${SAMPLE_PREFIX_SHA})"?)?(?: +-\S+)* *(?:$|[|)>]|-- )`
  )
]
/** The tools that take the base from the environment. */
const BASE_VARIABLES = [
  {name: 'NX_BASE', tool: 'nx', command: /\bnx\b.*\b(affected|format:check)\b/},
  {name: 'TURBO_SCM_BASE', tool: 'turbo', command: /\bturbo\b.* --affected\b/}
]
type BaseVariable = (typeof BASE_VARIABLES)[number]
const takesBaseFrom = (variable: BaseVariable, text: string): boolean =>
  variable.command.test(text) && !/--base\b/.test(text)
const BASE_INPUT = /^(base([_-](sha|ref))?|since)$/
export const CHANGED_FILES = ['tj-actions/changed-files', 'step-security/changed-files']

const HISTORY_COMMANDS = [
  git(String.raw`(?:log|describe|rev-list|shortlog|blame|cherry|verify-commit)(?![\w-])`),
  git(String.raw`show [^|]*(?:-s\b|--no-patch|--format|--pretty)`),
  // After a pipe, these tools check the text that they are given, such as a title.
  /^[^|]*(?<![\w.-])(?:commitlint|gitlint)(?:@\S+)?(?:\s|$)/,
  /\b(?:cz|cog|convco) check\b|\bconform enforce\b|\bgit[- ]cliff\b|-m setuptools_scm\b|\b(?:dotnet-)?gitversion(?:\s|$)/,
  /(?:^|[\s/:])(?:(?:check|verify)[_-](?:dco|sign-?offs?)|dco[_-]check)\b/
]
const HISTORY_ACTION =
  /commitlint|gitlint|commit-?(message-)?check|\bdco\b|gitversion\/execute|git-cliff|git-describe|cocogitto/i
const INSTALL =
  /^(?:sudo |python3? -m )?(?:npm|pnpm|yarn|bun|pip3?|pipx|uv|cargo|brew|apt(?:-get)?|dotnet)(?: \S+)? (?:i|install|add) /

const PRINTS_COMMIT_ID = git(
  String.raw`(?:rev-parse(?: --\S+)* HEAD(?![~^:])(?<!--abbrev-ref HEAD)|(?:log -1|show -s) --(?:format|pretty)=(?:format:)?["']?%[Hh]["']?(?=$|[ )]))`
)
/** A reproducible build takes its clock from the commit. Any commit's time will do for a test. */
const PRINTS_COMMIT_TIME = git(
  String.raw`(?:log -1|show -s) --(?:format|pretty)=(?:format:)?["']?%[ac][tI]["']?(?=$|[ )])`
)
/** These options may hold the id without publishing anything under it. */
const NOT_A_NAME = /--(?:cache-(?:to|from)|build-arg|label|annotation|message|notes)[= ]+(?:"[^"]*"|\$\([^)]*\)|\S)+/g
const DOWNLOAD_OR_CACHE = /\baws s3 \w+ "?s3:|\bcaches?\//
/** A command that names something, and the command that then publishes it without repeating the name. */
const NAME_THEN_PUBLISH: [names: RegExp, publishes: RegExp][] = [
  [/\b(docker|podman) (buildx )?(build|tag)\b/, /\b(docker|podman) push .*(-a|--all-tags)\b/],
  [git('tag '), git('push ')],
  [/\b(npm|pnpm|yarn|poetry) version\b/, /\b(npm|pnpm|yarn|poetry) publish\b/]
]
const NAME_INPUT = /^(tags?|tag[_-]name|version|image|destination([_-]dir)?|target-folder)$/

const manifestSchema = z.object({scripts: z.record(z.string(), z.string())})

function packageScripts(checkout: Checkout): Map<string, string> {
  try {
    return new Map(Object.entries(manifestSchema.parse(JSON.parse(checkout.text('package.json') ?? '')).scripts))
  } catch {
    // Without a manifest that can be read, there are no scripts to follow.
    return new Map()
  }
}

/** The commands of a script, and those of the scripts in the root's package.json that it runs. */
function commandsOf(script: string, variables: Map<string, string>, scripts: Map<string, string>): Command[] {
  const texts = new Set([script])
  const commands: Command[] = []
  for (const text of texts) {
    const found = readScript(text, variables).filter(command => !INSTALL.test(command.text))
    commands.push(...found)
    if (found.some(command => /^\(?cd /.test(command.text))) continue
    for (const command of found) {
      const called = scripts.get(
        /^(?:npm|pnpm|yarn|bun) (?:run )?([\w:.-]+)(?: -(?!.*-(?:base|filter|workspace|prefix|dir|cwd)\b)(?!w\b|[CF] ).*)?$/.exec(
          command.text
        )?.[1] ?? ''
      )
      if (called) texts.add(called)
    }
  }
  return commands
}

const holdsCommitId = (text: string): boolean => text.includes(SAMPLE_PREFIX_SHA) || PRINTS_COMMIT_ID.test(text)
const isParent = (revision = ''): boolean => new RegExp(`^["']?${PARENT}`).test(revision)

function publishesById({expanded}: Command, others: Command[]): boolean {
  const naming = expanded.replace(NOT_A_NAME, '')
  if (!holdsCommitId(naming) || DOWNLOAD_OR_CACHE.test(naming)) return false
  const published = others.map(other => other.expanded).filter(isPublishingCommand)
  return (
    isPublishingCommand(expanded) ||
    NAME_THEN_PUBLISH.some(([names, publish]) => names.test(expanded) && published.some(text => publish.test(text)))
  )
}

function kindOf(command: Command, variables: Map<string, string>): UseKind | undefined {
  const {text, expanded} = command
  const takesParentFromVariable = (variable: BaseVariable): boolean =>
    takesBaseFrom(variable, text) && isParent(variables.get(variable.name))
  if (PARENT_DIFFS.some(pattern => pattern.test(expanded)) || BASE_VARIABLES.some(takesParentFromVariable))
    return 'parent-diff'
  if (OWN_DIFFS.some(pattern => pattern.test(expanded))) return 'own-diff'
  const rest = text.replace(PRINTS_COMMIT_ID, '').replace(PRINTS_COMMIT_TIME, '')
  return HISTORY_COMMANDS.some(pattern => pattern.test(rest)) ? 'history' : undefined
}

/** `others` are all the commands of the job, any of which may publish what one of these has named. */
function scriptMatches(commands: Command[], variables: Map<string, string>, others: Command[]): Match[] {
  // A script that chooses between the train's base and the parent takes the parent only outside the train.
  const choosesBase =
    commands.some(({text}) => /^(fi|esac)\b|^(\[\[?|test) -[nz] /.test(text)) &&
    commands.some(({expanded}) => expanded.includes(SAMPLE_BASE_SHA))
  return commands.flatMap(command => {
    const kinds = [kindOf(command, variables), publishesById(command, others) ? ('commit-id' as const) : undefined]
    return kinds.flatMap(kind => (!kind || (choosesBase && isDiff({kind})) ? [] : [{kind, evidence: command.text}]))
  })
}

function actionKind(traced: TracedStep, job: TracedJob, variables: Map<string, string>): UseKind | undefined {
  const {step} = traced
  const filled = (template = ''): string => expand(fill(template, traced.contexts('prefix')), variables)
  const inputs = (name: RegExp): string[] =>
    Object.entries(step.with).flatMap(([key, value]) => (name.test(key) ? [value] : []))
  const bases = inputs(BASE_INPUT).map(filled).filter(Boolean)
  const ownBranch = ['${{ github.ref }}', '${{ github.ref_name }}'].map(filled)
  if (
    bases.some(isParent) ||
    (CHANGED_FILES.some(action => usesAction(step, action)) && bases.length === 0) ||
    (usesAction(step, 'dorny/paths-filter') && bases.some(base => ownBranch.includes(base)))
  )
    return 'parent-diff'
  if (HISTORY_ACTION.test(step.uses?.split('@')[0] ?? '')) return 'history'
  const generatesShaTag = job.job.steps.some(
    each => usesAction(each, 'docker/metadata-action') && /^\s*type=sha\b(?!.*enable=)/m.test(each.with.tags ?? '')
  )
  const isCommitId = (name: string): boolean =>
    holdsCommitId(filled(name)) || (generatesShaTag && name.includes('.outputs.tags'))
  return publishes(traced, 'prefix') && inputs(NAME_INPUT).some(isCommitId) ? 'commit-id' : undefined
}

/** Keeps the first match of each kind. */
function usesAt(matches: Match[], subject: string, place: Place): CommitUse[] {
  const firsts = matches.filter(match => match === matches.find(({kind}) => kind === match.kind))
  return firsts.map(match => ({...match, subject, place}))
}

function jobUses(job: TracedJob, scripts: Map<string, string>): CommitUse[] {
  const assigned = new Map([['GITHUB_SHA', SAMPLE_PREFIX_SHA]])
  const steps = job.steps
    .filter(traced => traced.runs('prefix') !== false)
    .map(traced => {
      const contexts = traced.contexts('prefix')
      for (const [name, value] of Object.entries({...job.workflow.env, ...job.job.env, ...traced.step.env}))
        assigned.set(name, expand(fill(value, contexts), assigned))
      const commands = commandsOf(fill(traced.step.run ?? '', contexts), assigned, scripts)
      const variables = new Map(assigned)
      for (const name of Object.keys(traced.step.env)) assigned.delete(name)
      return {traced, commands, variables}
    })
  const all = steps.flatMap(({commands}) => commands)
  return steps.flatMap(({traced, commands, variables}) => {
    const {uses} = traced.step
    const kind = uses ? actionKind(traced, job, variables) : undefined
    const matches = uses && kind ? [{kind, evidence: uses}] : scriptMatches(commands, variables, all)
    return usesAt(matches, `The step ${quote(stepName(traced.step))} of ${quote(job.name)}`, traced.place)
  })
}

export const isDiff = ({kind}: Pick<CommitUse, 'kind'>): boolean => kind === 'parent-diff' || kind === 'own-diff'

/** In another folder, `npm test` runs another manifest's script. */
const scriptsFor = (checkout: Checkout, job: TracedJob): Map<string, string> =>
  job.workflow.text.includes('working-directory') ? new Map<string, string>() : packageScripts(checkout)

export function workflowCommitUses(checkout: Checkout, jobs: TracedJob[]): CommitUse[] {
  return jobs.flatMap(job => jobUses(job, scriptsFor(checkout, job)))
}

/** The variables from which the tools that a step runs take their base. */
export function baseVariablesOf(checkout: Checkout, job: TracedJob, {run}: Step): BaseVariable[] {
  const commands = run ? commandsOf(run, new Map(), scriptsFor(checkout, job)) : []
  return BASE_VARIABLES.filter(variable => commands.some(({text}) => takesBaseFrom(variable, text)))
}

export function commandCommitUses(checkout: Checkout, gate: CommandGate): CommitUse[] {
  const variables = new Map([
    ['GITHUB_SHA', SAMPLE_PREFIX_SHA],
    ['MERGE_TRAIN_BASE_SHA', SAMPLE_BASE_SHA]
  ])
  const commands = commandsOf(gate.command, variables, packageScripts(checkout))
  return usesAt(scriptMatches(commands, variables, commands), `The command of ${quote(gate.name)}`, {file: POLICY_PATH})
}
