/** The keys of the policy file, with their types, defaults and descriptions. */
import {z} from 'zod'
import {DURATION, parseDuration} from './duration.js'

const WEEKDAYS = ['mon', 'tue', 'wed', 'thu', 'fri', 'sat', 'sun'] as const
const DURATION_HELP = 'must be a time with its unit, such as 90s, 45m or 2h'

const text = z.string().regex(/\S/, 'must not be empty')
const duration = z
  .string(DURATION_HELP)
  .regex(DURATION, {error: DURATION_HELP, abort: true})
  .refine(value => parseDuration(value) !== 0, 'must be more than zero')
const reuse = z.union([duration, z.literal(false)], 'must be a time such as 24h, or false')
const clockTime = z.string().regex(/^(([01]?\d|2[0-3]):[0-5]\d|24:00)$/, 'must be a time of day such as "17:30"')
const workflowFile = z
  .string()
  .regex(/^(\.\/)?(\.github\/workflows\/)?[^/\\]+\.ya?ml$/, 'must be the name of a workflow file, such as ci.yml')

/** One value may stand for a list of one. */
function listOf<T extends z.ZodType>(item: T): z.ZodDefault<z.ZodUnion<readonly [z.ZodArray<T>, T]>> {
  return z.union([z.array(item), item]).default([])
}

/** The value of a `listOf` key, as a list. */
export const list = <T extends string | number>(value: T | T[]): T[] => (Array.isArray(value) ? value : [value])

function isTimeZone(timeZone: string): boolean {
  try {
    new Intl.DateTimeFormat('en', {timeZone})
    return true
  } catch {
    return false
  }
}

export const gateSchema = z.strictObject({
  workflow: workflowFile.optional().describe('The workflow to dispatch. It needs a `workflow_dispatch` trigger.'),
  command: text.optional().describe('A shell command to run on the prefix, instead of a workflow.'),
  checks: z
    .union([z.array(text).min(1, 'must name a check'), text])
    .optional()
    .describe(
      "The statuses and check runs that must pass, instead of a workflow. `*` is any text. `required` is the base's required checks."
    ),
  via: z
    .enum(['branch', 'pull-request'])
    .optional()
    .describe(
      'What starts those checks: a pushed `branch`, which is the default, or a draft `pull-request` by an App.'
    ),
  setup: text
    .optional()
    .describe(
      'Installs what the command needs. A local train repeats it only in a new work tree, or if a lock file changed.'
    ),
  inputs: z
    .record(z.string(), z.union([z.string(), z.number(), z.boolean()]))
    .default({})
    .describe('Inputs for the workflow.'),
  jobs: listOf(text).describe('Jobs that must exist, by display name. `*` is any text. Every job must succeed.'),
  'may-skip': listOf(text).describe('Jobs or checks that may be skipped.'),
  skips: z
    .enum(['as-on-pull-requests'])
    .optional()
    .describe("Excuse a workflow's skipped job if it did not run for the entries' own pull requests either."),
  'may-fail': listOf(text).describe('Jobs or checks whose result and test reports do not count.'),
  artifacts: listOf(text).describe(
    "Names of the workflow's artifacts that hold test reports. `*` is any text. Each must hold an executed test."
  ),
  records: listOf(text).describe("Globs of the test reports, in those artifacts or in a command's work tree."),
  'must-run': listOf(text).describe('Tests that must have executed. `*` is any text.'),
  quarantine: listOf(text).describe('Tests whose failure in a report does not veto a green job. `*` is any text.'),
  'retries-in-report': z
    .boolean()
    .default(false)
    .describe('A test that fails and then passes in one report was retried, and counts as flaky.'),
  paths: listOf(text).describe('Globs of the files that the gate reads. By default it reads all.'),
  'paths-ignore': listOf(text).describe('Globs of the files that the gate does not read.'),
  'only-paths': listOf(text).describe(
    "Globs of the only files that start the gate, as a workflow's `paths` filter does. A change to `.github/` also does."
  ),
  packages: listOf(text).describe(
    'Workspace packages that the gate reads, with those that they depend on, by name or folder. `*` is any text.'
  ),
  reach: listOf(text).describe(
    'Globs of JavaScript or TypeScript files that the gate reads, with all that they import.'
  ),
  'pass-env': listOf(z.string().regex(/^[A-Za-z_]\w*$/, 'must be the name of a secret')).describe(
    'Secrets that a command gets as environment variables.'
  ),
  'incomplete-exit-codes': listOf(z.int().min(1).max(255)).describe(
    'Exit codes by which a command says that it could not measure. They blame nobody.'
  ),
  needs: listOf(text).describe('Gates that must be green on a prefix before this one starts on it.'),
  timeout: duration
    .optional()
    .describe(
      'A run that takes longer, queueing included, is incomplete. Without it a run may wait six hours, and run for 60 minutes at first.'
    ),
  reuse: reuse.optional().describe('Overrides the top-level `reuse` for this gate.'),
  'reuse-pr-run': z
    .boolean()
    .default(false)
    .describe("Accept a pull request's own green run of the workflow when it tested the same tree.")
})

export const freezeWindowSchema = z.strictObject({
  days: listOf(z.enum(WEEKDAYS)).describe('The days on which the window starts, `mon` to `sun`. By default, all.'),
  from: clockTime.default('00:00').describe('When the window starts.'),
  to: clockTime.default('24:00').describe('When it ends. A time not after `from` is on the next day.'),
  'time-zone': text
    .refine(isTimeZone, 'must be a time zone such as Europe/Berlin')
    .default('UTC')
    .describe('The IANA time zone of `from` and `to`.'),
  reason: text.optional().describe('Shown on the pull requests that wait.')
})

export const budgetSchema = z.strictObject({
  'entry-minutes': z.int().min(1).optional().describe('Runner minutes that one request may use before it is held.'),
  'day-minutes': z.int().min(1).optional().describe('Runner minutes in a UTC day, after which no run starts.')
})

export const autoAddSchema = z.strictObject({
  approved: z.boolean().default(false).describe('A writer has approved this very head.'),
  labels: listOf(text).describe('A writer has added each of these labels since the head was pushed.'),
  authors: listOf(text).describe('One of these bots or writers opened the pull request, and pushed its head.')
})

/** A path that the train writes to. It may not leave the tree, or lie in what configures git or the train. */
const repoPath = z
  .string()
  .overwrite(path => path.replace(/^\.\//, '').replace(/\/$/, ''))
  .refine(
    path => path.split('/').every(name => !/^(\.{0,2}|\.git|\.github)$|[\\\p{Cc}]/iu.test(name)),
    'must be a path from the root of the repository, outside .github'
  )
const textAround = (placeholder: string): z.ZodString =>
  z.string().refine(value => value.split(placeholder).length === 2, `must hold ${placeholder} once`)
const textAroundPin = z.string().refine(value => value.includes('{commit}'), 'must hold {commit}')
const matches = z.int().min(1).max(100)
const MATCHES_HELP = 'How many places hold it, from the top of the file.'

const otherPinSchema = z.strictObject({
  file: repoPath.describe('A further file that names the same commit.'),
  pattern: textAroundPin.default('{commit}').describe('The text around it, with `{commit}` in its place.'),
  matches: matches.default(1).describe(MATCHES_HELP)
})

export const upstreamSchema = z
  .strictObject({
    submodule: repoPath.optional().describe('The submodule that pins it.'),
    file: repoPath.optional().describe('The file that pins it by a whole commit id. With neither, only order counts.'),
    pattern: textAroundPin.optional().describe('The text around the pin in `file`, with `{commit}` in its place.'),
    matches: matches.optional().describe(`${MATCHES_HELP} By default, one.`),
    'also-in': z.array(otherPinSchema).optional().describe('Further places that pin it, such as a lock file.'),
    branch: text.optional().describe('The branch that its pull requests must be merged into. By default, its default.'),
    preview: z
      .boolean()
      .default(false)
      .describe("Run the gates against an open upstream's head, with your secrets. That result never lands anything."),
    'go-ahead': z.boolean().default(true).describe("Whether a landing needs a writer's go-ahead for the whole set.")
  })
  .check(({value, issues}) => {
    const flag = (key: string, message: string): unknown =>
      issues.push({code: 'custom', input: value, path: [key], message})
    if (value.submodule && value.file) flag('file', 'must not be set beside "submodule"')
    for (const key of ['pattern', 'matches'] as const) if (value[key] && !value.file) flag(key, 'must go with "file"')
    for (const key of ['preview', 'also-in'] as const)
      if (value[key] && !value.submodule && !value.file) flag(key, 'must go with "submodule" or "file"')
  })

export const versionSchema = z.strictObject({
  file: repoPath.describe('A file that holds the version, as three numbers.'),
  pattern: textAround('{version}').default('{version}').describe('The text around it, with `{version}` in its place.'),
  matches: matches.default(1).describe(MATCHES_HELP)
})

export const stampSchema = z
  .strictObject({
    versions: z
      .array(versionSchema)
      .min(1, 'must name a file')
      .describe('Where the version stands. The first is read.'),
    bump: z.enum(['patch', 'minor', 'major']).default('patch').describe('The step for an entry that names none.'),
    changelog: repoPath.optional().describe('The file that fragments are folded into.'),
    fragments: repoPath.optional().describe('The folder to which pull requests add their changelog fragments.'),
    heading: textAround('{version}')
      .default('## {version}')
      .describe("The heading of a version's section. `{date}` is the day of the request, in UTC.")
  })
  .check(({value, issues}) => {
    const [key, other] = value.changelog ? ['changelog', 'fragments'] : ['fragments', 'changelog']
    if (!value.changelog !== !value.fragments)
      issues.push({code: 'custom', input: value, path: [key], message: `must go with "${other}"`})
  })

/** The policy file as people write it. The reference and the JSON Schema are generated from this. */
export const policySchema = z.strictObject({
  version: z.literal(1).default(1).describe('The format of this file.'),
  gates: z
    .record(z.string().regex(/^[A-Za-z0-9][\w-]{0,39}$/), gateSchema)
    .describe('What judges a prefix, by name. Every gate must be green.'),
  bases: listOf(text).describe(
    "The branches that have a train, such as `[main, 'release/*']`. Only the default branch's list counts. By default, that branch."
  ),
  'merge-method': z.enum(['merge', 'squash', 'rebase']).default('merge').describe('The shape in which entries land.'),
  'land-via': z
    .enum(['api', 'push'])
    .default('api')
    .describe('`api` merges each pull request. `push` moves the base to the tested commit, and needs `merge`.'),
  verify: z
    .enum(['each', 'batch'])
    .default('each')
    .describe('`each` proves the tree after every entry; `batch`, the tree after each landed span.'),
  'max-prefixes': z.int().min(1).max(100).default(5).describe('How many prefixes are under test at once.'),
  order: z
    .enum(['flexible', 'strict'])
    .default('flexible')
    .describe(
      '`flexible` lets green entries land past a suspect, or past one that shares no gate with them. `strict` does not.'
    ),
  reruns: z
    .int()
    .min(0)
    .max(5)
    .default(1)
    .describe('How often a red run is repeated, at least, before anyone is blamed.'),
  reuse: reuse
    .default('24h')
    .describe(
      'How long a green run can land a tree. `false` ties it to the commit, for gates that read history or messages.'
    ),
  'after-land': listOf(workflowFile).describe('Workflows to dispatch on the base after a landing.'),
  bots: listOf(text).describe('Bots that may ask, such as `renovate[bot]`.'),
  'auto-add': autoAddSchema
    .optional()
    .describe('Add a pull request without being asked, once all the given conditions hold. Never one from a fork.'),
  'block-labels': listOf(text).describe('A pull request with one of these labels waits. `*` is any text.'),
  forks: z
    .boolean()
    .default(false)
    .describe(
      'Admit pull requests from forks, when a writer approves or names the commit and then asks. Gates run them with your secrets.'
    ),
  readmit: z.boolean().default(false).describe('Keep an entry in the train when a writer pushes to it.'),
  'freeze-windows': z.array(freezeWindowSchema).default([]).describe('Weekly times at which only a fixer lands.'),
  'fixers-pass-freeze': z
    .boolean()
    .default(true)
    .describe(
      'Let `--fixes-base` land during a freeze that a person has set. The freeze issue records each such landing.'
    ),
  'squash-message': z
    .enum(['repository', 'title', 'title-and-description'])
    .default('repository')
    .describe(
      "The message of a squashed commit. `repository` follows the repository's own setting. Co-authors are always kept."
    ),
  'delete-branches': z
    .boolean()
    .default(false)
    .describe("Delete a pull request's branch after it lands, unless another open one uses it or a rule protects it."),
  dashboard: z.boolean().default(true).describe('Keep an issue that shows the train.'),
  budget: budgetSchema.default({}).describe('Caps on runner minutes. Reaching one holds; it never passes or blames.'),
  'ride-behind-fixer': duration
    .optional()
    .describe('For this long, an entry whose own checks fail only as the base does may ride behind a declared fixer.'),
  upstreams: z
    .record(z.string().regex(/^[\w.-]+\/[\w.-]+$/), upstreamSchema)
    .default({})
    .describe('The repositories that a `Depends-On` may name, by `owner/name`, and how each is consumed.'),
  stamp: stampSchema.optional().describe('Give each landing the next version. Needs `land-via: push` or a local train.')
})

export type PolicyFile = z.output<typeof policySchema>
export type GateFile = z.output<typeof gateSchema>
