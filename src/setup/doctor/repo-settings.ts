/** Fetches the repository's settings that `doctor` checks: merge methods, branch rules, workflows and their runs. */
import {z} from 'zod'
import {TrainError} from '../../errors.js'
import {Api, type Params} from '../../github/api/client.js'
import {fetchRulesets, NO_RULES, type BranchRules} from '../../github/config/rulesets.js'
import {systemClock} from '../../github/connect.js'
import {gatesOfKind, type MergeMethod, type Policy, type UpstreamConfig} from '../../policy/policy.js'
import {finding, type Finding} from '../analysis/diagnostic.js'
import {prefixBranch} from '../analysis/event-contexts.js'

/** What rulesets and classic protection demand of a branch, together. */
export interface Protection {
  checks: string[]
  methods?: string[]
  strict: boolean
  linear: boolean
  signatures: boolean
  pullRequest: boolean
  mergeQueue: boolean
  noCreation: boolean
  noUpdates: boolean
  noDeletion: boolean
}

/** A field is absent if it could not be read. */
export interface Settings {
  methods?: MergeMethod[]
  hasIssues?: boolean
  baseRules?: Protection
  /** Why `baseRules` may lack some required checks. */
  whyChecksUnknown?: string
  prefixRules?: Protection
  workflows?: {path: string; state: string}[]
  /** How the last runs on the base ended, by workflow file. */
  conclusions: Map<string, string[]>
}

const API_URL = 'https://api.github.com'

const REPOSITORY = `query($owner: String!, $repo: String!, $ref: String!) {
  repository(owner: $owner, name: $repo) {
    hasIssuesEnabled mergeCommitAllowed squashMergeAllowed rebaseMergeAllowed
    ref(qualifiedName: $ref) {
      refUpdateRule { requiredApprovingReviewCount requiredStatusCheckContexts requiresLinearHistory requiresSignatures }
    }
  }
}`
const classicSchema = z.object({
  requiredApprovingReviewCount: z.number().nullable(),
  requiredStatusCheckContexts: z.array(z.string()).nullable(),
  requiresLinearHistory: z.boolean(),
  requiresSignatures: z.boolean()
})
const repositorySchema = z.object({
  repository: z.object({
    hasIssuesEnabled: z.boolean(),
    mergeCommitAllowed: z.boolean(),
    squashMergeAllowed: z.boolean(),
    rebaseMergeAllowed: z.boolean(),
    ref: z.object({refUpdateRule: classicSchema.nullable()}).nullable()
  })
})
const branchSchema = z.object({
  protection: z
    .object({
      enabled: z.boolean().optional(),
      required_status_checks: z.object({contexts: z.array(z.string())}).optional()
    })
    .optional()
})
const protectionSchema = z.object({
  required_status_checks: z.object({strict: z.boolean().optional()}).nullish(),
  restrictions: z.object({}).nullish()
})
const workflowSchema = z.object({path: z.string(), state: z.string()})
const runsSchema = z.object({workflow_runs: z.array(z.object({event: z.string(), conclusion: z.string().nullable()}))})

function rulesOf(rulesets: BranchRules, classic?: z.output<typeof classicSchema> | null): Protection {
  const has = (type: string): boolean => rulesets.types.includes(type)
  return {
    checks: [...rulesets.checks, ...(classic?.requiredStatusCheckContexts ?? [])],
    methods: rulesets.methods,
    strict: rulesets.strict,
    linear: has('required_linear_history') || (classic?.requiresLinearHistory ?? false),
    signatures: has('required_signatures') || (classic?.requiresSignatures ?? false),
    pullRequest: has('pull_request') || typeof classic?.requiredApprovingReviewCount === 'number',
    mergeQueue: has('merge_queue'),
    noCreation: has('creation'),
    noUpdates: has('update'),
    noDeletion: has('deletion')
  }
}

/** The checks that a pull request needs, less the train's own status. Undefined if the rules could not be read. */
export function requiredChecksOf({baseRules, whyChecksUnknown}: Settings): string[] | undefined {
  if (whyChecksUnknown) return undefined
  return baseRules && [...new Set(baseRules.checks)].filter(check => check.toLowerCase() !== 'merge-train')
}

/** Reads what the token may see of a repository's settings. It writes nothing, and notes what it could not read. */
export class SettingsReader {
  readonly unchecked: Finding[] = []
  private readonly api: Api

  constructor({token, apiUrl, repository}: {token: string; apiUrl?: string; repository: string}) {
    this.api = new Api({token, repository, apiUrl: apiUrl || API_URL, clock: systemClock})
  }

  private get<T>(schema: z.ZodType<T>, path: string, params: Params = {}): Promise<T> {
    return this.api.get(`GET ${path}`, params, schema)
  }

  private async tryRead<T>(what: string, hint: string, read: () => Promise<T>): Promise<T | undefined> {
    try {
      return await read()
    } catch (error) {
      if (!(error instanceof TrainError)) throw error
      const cause = error.problems.map(({message}) => message).join(' ')
      this.unchecked.push(finding('unchecked', 'settings-unchecked', {}, `Could not read ${what}: ${cause}`, hint))
      return undefined
    }
  }

  /** Undefined if the repository cannot be read at all. */
  fetchDefaultBranch(): Promise<string | undefined> {
    const what = `any setting of ${this.api.owner}/${this.api.repo}`
    const schema = z.object({default_branch: z.string()}).transform(reply => reply.default_branch)
    return this.tryRead(what, 'Check the token, and that it reaches this repository.', () => this.get(schema, '/'))
  }

  private fetchRulesetRules(branch: string): Promise<BranchRules | undefined> {
    const hint = 'A private repository on the Free plan has none. Otherwise, look at them in the settings.'
    return this.tryRead(`the rulesets for ${branch}`, hint, async () => {
      const {rules, refusal} = await fetchRulesets(this.api, branch)
      if (refusal) throw refusal
      return rules
    })
  }

  /** Only an admin's token sees the whole of classic protection. */
  private async fetchBaseRules(
    branch: string,
    classic?: z.output<typeof classicSchema> | null
  ): Promise<Pick<Settings, 'baseRules' | 'whyChecksUnknown'>> {
    const rulesets = await this.fetchRulesetRules(branch)
    const rules = rulesOf(rulesets ?? NO_RULES, classic)
    const summary = await this.tryRead(
      `the branch ${branch}`,
      'Check its name, and that the token may read contents.',
      () => this.get(branchSchema, '/branches/{branch}', {branch})
    )
    const whyChecksUnknown = rulesets && summary ? undefined : this.unchecked.at(-1)?.message
    if (!classic && !summary?.protection?.enabled) return {baseRules: rules, whyChecksUnknown}
    const hint = `Use an admin's token, or see for yourself that "Require branches to be up to date" and push restrictions are off.`
    const full = await this.tryRead(`the classic protection of ${branch}`, hint, () =>
      this.get(protectionSchema, '/branches/{branch}/protection', {branch})
    )
    const baseRules = {
      ...rules,
      checks: [...rules.checks, ...(summary?.protection?.required_status_checks?.contexts ?? [])],
      strict: rules.strict || (full?.required_status_checks?.strict ?? false),
      noUpdates: rules.noUpdates || Boolean(full?.restrictions)
    }
    return {baseRules, whyChecksUnknown}
  }

  private async fetchConclusions(branch: string, files: string[]): Promise<Settings['conclusions']> {
    const conclusions = new Map<string, string[]>()
    for (const file of files) {
      const reply = await this.tryRead(`the runs of ${file}`, 'The token needs "actions: read".', () =>
        this.get(runsSchema, '/actions/workflows/{workflow_id}/runs', {
          workflow_id: file,
          branch,
          status: 'completed',
          per_page: 20
        })
      )
      // A pull request from a fork may come from a branch with the base's name. Its runs are not the base's.
      const own = reply?.workflow_runs.filter(({event}) => !event.startsWith('pull_request'))
      if (own)
        conclusions.set(
          file,
          own.map(run => run.conclusion ?? '')
        )
    }
    return conclusions
  }

  /** The token here need not be the train's, so an upstream that cannot be read is only left unchecked. */
  async probeUpstreams(upstreams: readonly UpstreamConfig[]): Promise<void> {
    for (const {repository, branch} of upstreams) {
      const [owner, repo] = repository.split('/')
      const what = `the upstream ${repository}${branch ? ` at ${branch}` : ''}`
      await this.tryRead(what, "Check its name and branch, and that the train's token may read it.", () =>
        this.get(z.object({}), branch ? '/branches/{branch}' : '/', {owner, repo, branch})
      )
    }
  }

  async read(base: string, {gates}: Pick<Policy, 'gates'>): Promise<Settings> {
    const reply = await this.tryRead(
      'the merge methods and classic protection',
      'The token needs "contents: read".',
      () => this.api.query(REPOSITORY, {ref: `refs/heads/${base}`}, repositorySchema)
    )
    const found = reply?.repository
    const allowed = {
      merge: found?.mergeCommitAllowed,
      squash: found?.squashMergeAllowed,
      rebase: found?.rebaseMergeAllowed
    }
    const onBase = await this.fetchBaseRules(base, found?.ref?.refUpdateRule)
    const prefixRules = await this.fetchRulesetRules(prefixBranch(base))
    const workflows = await this.tryRead('the list of workflows', 'The token needs "actions: read".', () =>
      this.api.list('GET /actions/workflows', {}, workflowSchema, 'workflows')
    )
    const files = gatesOfKind(gates, 'workflow').flatMap(({workflow}) =>
      workflows?.some(({path}) => path.endsWith(`/${workflow}`)) ? [workflow] : []
    )
    const unseen =
      "Doctor cannot see Actions policies, classic protection of branches that do not exist yet, or an App's settings."
    const hint =
      'See that workflows may dispatch workflows and use these actions, and that no classic rule matches train-prefix/.'
    this.unchecked.push(finding('unchecked', 'settings-unchecked', {}, unseen, hint))
    return {
      methods: found && (['merge', 'squash', 'rebase'] as const).filter(method => allowed[method]),
      hasIssues: found?.hasIssuesEnabled,
      ...onBase,
      prefixRules: prefixRules && rulesOf(prefixRules),
      workflows,
      conclusions: await this.fetchConclusions(base, [...new Set(files)])
    }
  }
}
