/** The command `plan`: checks a pull request and all that it depends on, in every repository, and orders the merges. */
import {z} from 'zod'
import {hasCode, TrainError, type Problem} from '../../errors.js'
import {plainQuote} from '../../messages/events.js'
import {planMarkdown, planText, type PlanStep} from '../../messages/plan.js'
import {readPolicy, type PolicyReading} from '../../policy/parse.js'
import {pinFieldsOf, POLICY_PATH, type Field} from '../../policy/policy.js'
import {openText} from '../../text/edit.js'
import {
  lookupProblem,
  requiredGoAhead,
  upstreamConfigOf,
  type DependencyProblem
} from '../../train/admission/dependency-rules.js'
import {keyOf, mergeOrder, parseRef, type Ref} from '../../train/admission/depends-on.js'
import {describeMissingField, valueIn} from '../../train/edits/fields.js'
import type {Api, Params} from '../api/client.js'
import {isStatus} from '../api/errors.js'
import {DependencyResolver} from './resolve.js'
import {repositoryName, LinkedPulls, walk, WALK_MAX, type Linked} from './linked-pulls.js'
import {stateRefName} from '../names.js'
import {fetchBranchInfo, type BranchInfo} from '../pulls/branch-pulls.js'
import type {Session} from '../session.js'

const contentSchema = z.union([
  z.object({type: z.string(), content: z.string().optional(), encoding: z.string().optional()}),
  z.array(z.unknown()).transform(() => ({type: 'dir', content: undefined, encoding: undefined}))
])

export interface MergePlan {
  /** In the order of merging. Empty if there is a problem. */
  steps: PlanStep[]
  problems: Problem[]
}

/** Keeps the answer for each key, so that GitHub is asked once. */
function memoized<T>(fetch: (branch: string, repository: string) => Promise<T>): typeof fetch {
  const answers = new Map<string, Promise<T>>()
  return (branch, repository) => {
    const key = `${repository} ${branch}`
    const answer = answers.get(key) ?? fetch(branch, repository)
    answers.set(key, answer)
    return answer
  }
}

/** Collects the steps and the problems of a plan, one pull request at a time. It only reads. */
class MergePlanner {
  readonly problems: Problem[] = []
  readonly steps = new Map<string, PlanStep>()
  private readonly linked: LinkedPulls
  private readonly resolver: DependencyResolver
  /** The chain of dependencies by which each pull request was first reached. */
  private readonly chains = new Map<string, string>()

  constructor(private readonly api: Api) {
    this.linked = new LinkedPulls(api)
    this.resolver = new DependencyResolver(this.linked, this.fetchBranch)
  }

  private readonly fetchBranch = memoized<BranchInfo>((branch, repository) =>
    fetchBranchInfo(this.api, branch, repository)
  )

  private readonly fetchPolicy = memoized<PolicyReading>(async (branch, repository) => {
    const file = await this.fetchContent(repository, POLICY_PATH, branch)
    return readPolicy(file && Buffer.from(file.content ?? '', 'base64'))
  })

  private readonly hasTrain = memoized<boolean>(async (branch, repository) => {
    const params = {ref: stateRefName(branch).slice('refs/'.length)}
    return (await this.fetchIfPresent(repository, 'GET /git/ref/{ref}', params, z.object({}))) !== undefined
  })

  report(code: string, message: string, hint: string): void {
    if (!this.problems.some(problem => problem.message === message)) this.problems.push({code, message, hint})
  }

  /** Adds the step for a pull request, or its problems. Returns the pull requests that must be merged before it. */
  async visit(ref: Ref): Promise<Ref[]> {
    const key = keyOf(ref)
    const pull = await this.linked.read(ref)
    const problem = lookupProblem(ref, pull)
    if (problem) await this.reportProblem(problem, ref)
    if (problem || typeof pull === 'string') return []
    const {title, url, head, mergedAs} = pull
    const step: PlanStep = {pull: key, title, url, head, mergedAs, after: [], pins: []}
    this.steps.set(key, step)
    const needs = mergedAs ? [] : await this.examine(pull, step)
    step.after = needs.map(keyOf)
    for (const next of needs) this.reach(next, ref)
    return needs
  }

  private reach(ref: Ref, dependant: Ref): void {
    const [key, from] = [keyOf(ref), keyOf(dependant)]
    if (key !== from && !this.chains.has(key)) this.chains.set(key, `${this.chains.get(from) ?? from} → ${key}`)
  }

  /** Words a problem of the resolver. `dependant` is the pull request that names the one at fault. */
  private async reportProblem(problem: DependencyProblem, dependant: Ref): Promise<void> {
    const {code, ref} = problem
    const key = keyOf(ref)
    this.reach(ref, dependant)
    const chain = this.chains.get(key) ?? key
    const report = (message: string, hint: string): void => this.report(code, message, hint)
    switch (problem.code) {
      case 'upstream-unreadable':
        return report(
          `${ref.repository} cannot be read: ${chain}.`,
          'Check the name, and use a token that may read its contents and pull requests.'
        )
      case 'dependency-unknown':
        return report(`${key} is no pull request: ${chain}.`, 'Correct the number.')
      case 'dependency-closed':
        return report(`${key} was closed without being merged: ${chain}.`, 'Reopen it, or do without.')
      case 'dependency-astray':
        return report(
          `${key} was merged into ${plainQuote(problem.base)}, and no pull request takes it from there to the base: ${chain}.`,
          'Land those changes on the base, and correct the "Depends-On" line.'
        )
      case 'upstream-undeclared':
        return report(
          `The policy of ${dependant.repository} does not say how it consumes ${ref.repository}.`,
          `Add ${ref.repository} under "upstreams".`
        )
      case 'upstream-wrong-base': {
        // The train waits while an upstream is stacked. A plan merges the stack first, which ends that wait.
        const targets = await this.fetchTargets(ref)
        if (targets.includes(problem.consumedBranch)) return
        return report(
          `${key} targets ${plainQuote(targets.at(-1) ?? '')}, and ${dependant.repository} consumes ${problem.consumedBranch}.`,
          'Retarget it, or set "branch" for that upstream.'
        )
      }
    }
  }

  private async examine(pull: Linked, step: PlanStep): Promise<Ref[]> {
    const {ref, declared} = pull
    for (const flaw of declared.flaws) {
      const message = `${step.pull} depends on "${plainQuote(flaw)}", which is no pull request.`
      this.report('dependency-unknown', message, 'Write #12, owner/repo#12 or its address.')
    }
    const parent = await this.fetchParent(pull)
    const base = (await this.fetchTargets(ref)).at(-1) ?? pull.base
    const sameRepo = declared.refs.filter(({repository}) => repository === ref.repository)
    const crossRepo = declared.refs.filter(({repository}) => repository !== ref.repository)
    // Besides its parent, it may need the open pull request into which a dependency was merged.
    const implied = parent ? [parent] : []
    for (const other of sameRepo) {
      const {problem, waitsFor} = await this.resolver.resolveSameRepo(other, ref, base)
      if (problem) await this.reportProblem(problem, ref)
      if (waitsFor) implied.push(waitsFor)
    }
    if (crossRepo.length > 0) await this.examineUpstreams(pull, base, crossRepo, step)
    const undeclared = new Map(implied.map(other => [keyOf(other), other]))
    for (const other of declared.refs) undeclared.delete(keyOf(other))
    return [...undeclared.values(), ...declared.refs]
  }

  private async examineUpstreams(pull: Linked, base: string, refs: Ref[], step: PlanStep): Promise<void> {
    const {repository} = pull.ref
    const {policy, problems} = await this.fetchPolicy(base, repository)
    for (const {code, message, hint} of problems) this.report(code, `${repository}: ${message}`, hint)
    if (!policy) return
    for (const ref of refs) {
      const config = upstreamConfigOf(policy, ref)
      const fields = config ? pinFieldsOf(config) : []
      for (const field of fields) await this.examinePin(repository, base, field, pull.head)
      for (const path of new Set(fields.map(field => field.path))) step.pins.push({upstream: keyOf(ref), path})
    }
    const upstreams: Linked[] = []
    for await (const result of this.resolver.resolveCrossRepo(refs, policy)) {
      if ('code' in result) await this.reportProblem(result, pull.ref)
      else upstreams.push(result)
    }
    step.goAhead = requiredGoAhead(pull, upstreams, policy)?.command
  }

  /** Looks for the pin on the base and then in the head, because the pull request may be the one that adds it. */
  private async examinePin(repository: string, base: string, pin: Field, head: string): Promise<void> {
    for (const revision of [base, head]) {
      const file = await this.fetchContent(repository, pin.path, revision)
      // GitHub does not send a file of more than a megabyte this way, so the train alone can look into it.
      if (pin.pattern === undefined ? file?.type === 'submodule' : file?.encoding === 'none') return
      if (pin.pattern && valueIn(openText(Buffer.from(file?.content ?? '', 'base64')).text, pin)) return
    }
    this.report(
      'pin-failed',
      `${repository}: ${pin.path} ${describeMissingField(pin)}.`,
      'Correct that file, or "upstreams".'
    )
  }

  /**
   * The open pull request whose branch this one targets. As for the train, the default branch, a protected branch and
   * a branch with a train of its own are destinations, and never part of a stack.
   */
  private async fetchParent({ref, base, defaultBranch}: Linked): Promise<Ref | undefined> {
    if (base === defaultBranch) return undefined
    const {pulls, isProtected} = await this.fetchBranch(base, ref.repository)
    const parent = pulls.find(({state}) => state === 'OPEN')
    if (!parent || isProtected || (await this.hasTrain(base, ref.repository))) return undefined
    return {...ref, number: parent.number}
  }

  /** The branch that a pull request targets, then those of the stack below it. A merged one is in no stack any more. */
  private async fetchTargets(ref: Ref): Promise<string[]> {
    const stack = new Set<Linked>()
    for (let next: Ref | undefined = ref; next && stack.size < WALK_MAX;) {
      const pull = await this.linked.read(next)
      if (typeof pull === 'string' || stack.has(pull)) break
      stack.add(pull)
      next = pull.mergedAs ? undefined : await this.fetchParent(pull)
    }
    return [...stack].map(({base}) => base)
  }

  private fetchContent(
    repository: string,
    path: string,
    ref: string
  ): Promise<z.output<typeof contentSchema> | undefined> {
    return this.fetchIfPresent(repository, 'GET /contents/{path}', {path, ref}, contentSchema)
  }

  /** Undefined if it does not exist, or if the token may not read contents, which is reported. */
  private async fetchIfPresent<T>(
    repository: string,
    route: string,
    params: Params,
    schema: z.ZodType<T>
  ): Promise<T | undefined> {
    const [owner, repo] = repository.split('/')
    try {
      return await this.api.get(route, {owner, repo, ...params}, schema)
    } catch (error) {
      if (hasCode(error, 'permission-missing'))
        this.report('upstream-unreadable', `The files of ${repository} cannot be read.`, 'Grant "contents: read".')
      else if (!isStatus(error, 404)) throw error
      return undefined
    }
  }
}

export async function planFor(api: Api, root: Ref): Promise<MergePlan> {
  const planner = new MergePlanner(api)
  const needs = await walk(root, ref => planner.visit(ref))
  const {order, cycles} = mergeOrder(needs, keyOf(root))
  for (const cycle of cycles)
    planner.report('dependency-cycle', `These form a cycle: ${cycle.join(' → ')}.`, 'Remove one "Depends-On" line.')
  if (order.some(key => !needs.has(key)))
    planner.report('plan-too-large', `The set has more than ${WALK_MAX} pull requests.`, 'Land some of them first.')
  const {problems, steps} = planner
  return {problems, steps: problems.length > 0 ? [] : order.flatMap(key => steps.get(key) ?? [])}
}

/** Reads `12`, `#12`, `owner/repo#12` or an address. A bare number needs `home`, the repository that it is in. */
export function pullNamed(word: string, home: string | undefined): Ref {
  const ref = parseRef(word.trim().replace(/^(?=\d+$)/, '#'), home ?? '')
  if (ref?.repository) return ref
  const message = ref
    ? `There is no repository in which to look for ${word}.`
    : `"${plainQuote(word)}" is not one pull request.`
  throw new TrainError({code: 'prs-invalid', message, hint: 'Give its number, owner/repo#12 or its address.'})
}

/** The command `plan` of a manual run. Returns the plan for the job's summary. */
export async function planManually({api, log}: Session, prs: string): Promise<string> {
  const {steps, problems} = await planFor(api, pullNamed(prs, repositoryName(api)))
  if (problems.length > 0) throw new TrainError(problems)
  for (const line of planText(steps)) log.info(line)
  return planMarkdown(steps)
}
