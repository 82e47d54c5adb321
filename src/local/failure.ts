/** What someone needs in order to mend a branch that failed a gate: the facts of the run, and how to repeat it. */
import {dirname} from 'node:path'
import {z} from 'zod'
import {shellWord} from '../messages/text.js'
import {gatesOfKind} from '../policy/policy.js'
import type {Context, Repo} from '../ports.js'
import type {Attempt, FailedCase} from '../train/model.js'
import {branchesOf, gateVariables} from './gate-job.js'
import {tailOf} from './gate-log.js'
import type {Repository} from './repository.js'

export const failureSchema = z.object({
  gate: z.string(),
  /** The first of the failed tests that have a message. */
  messages: z.array(z.object({id: z.string(), message: z.string()})),
  tests: z.object({executed: z.number(), failed: z.number(), skipped: z.number()}).optional(),
  exitCode: z.number().optional(),
  /** Why the run gave no result. */
  gap: z.string().optional(),
  logTail: z.string().optional(),
  /** The failed tests that the log names, where no report does. */
  testsInLog: z.array(z.string()).optional(),
  commit: z.string(),
  ahead: z.array(z.string()),
  /** The tested commit has commits of the base that the branch lacks. */
  isBehind: z.boolean(),
  reproduce: z.string().optional()
})

/** The run that shows a failure. */
export type Failure = z.infer<typeof failureSchema>

export interface FailureSources {
  repository: Repository
  repo: Repo
  /** The command is its last argument. */
  shell: string[]
  /** The files that are copied into a gate's work tree, each with where it comes from. */
  readCopies: () => Promise<{path: string; source: string}[]>
}

const commandOf = (...words: string[]): string =>
  words.map(word => (/^-+\w+$/.test(word) ? word : shellWord(word))).join(' ')

/** A clone keeps the gate's `git config` out of the repository. git cannot share the objects of an incomplete one. */
async function checkoutCommand({git, commonDir}: Repository, commit: string): Promise<string> {
  const isPartial = (await git.attempt(['config', '--get-regexp', '\\.promisor$'])).code === 0
  const isShallow = (await git.text(['rev-parse', '--is-shallow-repository'])) === 'true'
  return isPartial || isShallow
    ? `git --git-dir ${shellWord(commonDir)} worktree add -q --detach "$PWD" ${commit}`
    : `git clone -q -s -n ${shellWord(commonDir)} . && git checkout -q ${commit}`
}

async function reproduction(attempt: Attempt, {policy}: Context, sources: FailureSources): Promise<string | undefined> {
  const gate = gatesOfKind(policy.gates, 'command').find(({name}) => name === attempt.gate)
  if (!gate) return undefined
  const variables = Object.entries(gateVariables(attempt, 0)).map(([name, value]) => `${name}=${shellWord(value)}`)
  const copies = (await sources.readCopies()).flatMap(({path, source}) => [
    ...(path.includes('/') ? [commandOf('mkdir', '-p', '--', dirname(path))] : []),
    commandOf('cp', source, `./${path}`)
  ])
  const steps = [
    'cd "$(mktemp -d)"',
    await checkoutCommand(sources.repository, attempt.commit),
    ...copies,
    `export ${variables.join(' ')}`,
    ...[gate.setup ?? [], gate.command].flat().map(command => commandOf(...sources.shell, command))
  ]
  return `(${steps.join(' && ')})`
}

/** `head` is the branch that is blamed. The branches ahead of it include those that have landed since it forked. */
export async function describeFailure(
  {attempt, cases, head}: {attempt: Attempt; cases: readonly FailedCase[]; head?: string},
  context: Context,
  sources: FailureSources
): Promise<Failure> {
  const {gate, tests, exitCode, gap, commit, run} = attempt
  const lacking = head === undefined ? new Map() : await sources.repo.graph(head, [attempt.base])
  const landed = context.state.landed.filter(each => lacking.has(each.commit)).map(({id}) => id)
  return {
    gate,
    messages: cases.flatMap(({id, message}) => (message ? {id, message} : [])),
    tests,
    exitCode,
    gap: gap && [gap.code, gap.detail].filter(Boolean).join(': '),
    logTail: run && (await tailOf(run.url)),
    testsInLog: attempt.jobs?.failed.find(job => job.isFromLog && job.tests.length > 0)?.tests.slice(),
    commit,
    ahead: [...new Set([...landed, ...branchesOf(attempt).slice(0, -1)])],
    isBehind: lacking.size > 0,
    reproduce: await reproduction(attempt, context, sources)
  }
}
