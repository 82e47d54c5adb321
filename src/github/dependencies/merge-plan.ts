import {z} from 'zod'
import {hasCode, TrainError, type Problem} from '../../errors.js'
import {plainQuote} from '../../messages/events.js'
import {planMarkdown, planText, type PlanStep} from '../../messages/plan.js'
import {readPolicy, type PolicyReading} from '../../policy/parse.js'
import {POLICY_PATH, type UpstreamConfig, type Field} from '../../policy/policy.js'
import {openText} from '../../policy/text.js'
import {goAheadFor, keyOf, mergeOrder, parseRef, setIdOf, type Ref} from '../../train/admission/depends-on.js'
import {describeMissingField, valueIn} from '../../train/edits/fields.js'
import type {Api} from '../api/client.js'
import {isStatus} from '../api/errors.js'
import {upstreamConfigOf} from './resolve.js'
import {repositoryName, LinkedPulls, walk, WALK_MAX, type Linked} from './linked-pulls.js'
import {fetchBranchInfo} from '../pulls/branch-pulls.js'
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

/** Checks a pull request and all that it depends on, in every repository. It only reads. */
class MergePlanner {
  readonly problems: Problem[] = []
  readonly steps = new Map<string, PlanStep>()
  private readonly linked: LinkedPulls
  private readonly policies = new Map<string, PolicyReading>()
  /** The chain by which each pull request was reached. */
  private readonly chains = new Map<string, string>()

  constructor(private readonly api: Api) {
    this.linked = new LinkedPulls(api)
  }

  report(code: string, message: string, hint: string): void {
    if (!this.problems.some(problem => problem.message === message)) this.problems.push({code, message, hint})
  }

  async needsOf(ref: Ref): Promise<Ref[]> {
    const key = keyOf(ref)
    const chain = this.chains.get(key) ?? key
    const pull = await this.linked.read(ref)
    if (pull === 'unreadable') {
      const hint = 'Check the name, and use a token that may read its contents and pull requests.'
      this.report('upstream-unreadable', `${ref.repository} cannot be read: ${chain}.`, hint)
    } else if (pull === 'unknown') {
      this.report('dependency-unknown', `${key} is no pull request: ${chain}.`, 'Correct the number.')
    } else if (pull.state === 'CLOSED') {
      this.report('dependency-closed', `${key} was closed without being merged: ${chain}.`, 'Reopen it, or do without.')
    } else {
      const {title, url, head, mergedAs} = pull
      const step: PlanStep = {pull: key, title, url, head, mergedAs, after: [], pins: []}
      this.steps.set(key, step)
      const needs = mergedAs ? [] : await this.examine(pull, step)
      step.after = needs.map(keyOf)
      for (const next of step.after) if (!this.chains.has(next)) this.chains.set(next, `${chain} → ${next}`)
      return needs
    }
    return []
  }

  private async examine(pull: Linked, step: PlanStep): Promise<Ref[]> {
    const {ref, declared} = pull
    for (const flaw of declared.flaws) {
      const message = `${step.pull} depends on "${plainQuote(flaw)}", which is no pull request.`
      this.report('dependency-unknown', message, 'Write #12, owner/repo#12 or its address.')
    }
    const parent = await this.parentOf(pull)
    const foreign = declared.refs.filter(({repository}) => repository !== ref.repository)
    if (foreign.length > 0) await this.examineUpstreams(pull, foreign, step)
    const isDeclared = declared.refs.some(other => parent && keyOf(other) === keyOf(parent))
    return [...(parent && !isDeclared ? [parent] : []), ...declared.refs]
  }

  private async examineUpstreams(pull: Linked, foreign: Ref[], step: PlanStep): Promise<void> {
    const {repository} = pull.ref
    const base = await this.destinationOf(pull)
    const {policy, problems} = await this.policyOf(repository, base)
    for (const {code, message, hint} of problems) this.report(code, `${repository}: ${message}`, hint)
    const set: {ref: Ref; head: string}[] = []
    for (const ref of policy ? foreign : []) {
      const config = policy && upstreamConfigOf(policy, ref)
      const upstream = await this.linked.read(ref)
      if (!config) {
        const message = `The policy of ${repository} does not say how it consumes ${ref.repository}.`
        this.report('upstream-undeclared', message, `Add ${ref.repository} under "upstreams".`)
      }
      if (config?.pin) await this.examinePin(repository, base, config.pin, pull.head)
      if (typeof upstream === 'string' || !config) continue
      await this.examineBase(upstream, config, repository)
      if (config.pin) step.pins.push({upstream: keyOf(ref), path: config.pin.path})
      set.push({ref, head: upstream.ownHead})
    }
    if (policy && foreign.some(ref => upstreamConfigOf(policy, ref)?.needsGoAhead))
      step.goAhead = goAheadFor(setIdOf(set), pull)
  }

  private async examineBase(upstream: Linked, config: UpstreamConfig, consumer: string): Promise<void> {
    const branch = config.branch ?? upstream.defaultBranch
    const base = upstream.mergedAs ? upstream.base : await this.destinationOf(upstream)
    if (base === branch) return
    const message = `${keyOf(upstream.ref)} targets ${plainQuote(base)}, and ${consumer} consumes ${branch}.`
    this.report('upstream-wrong-base', message, 'Retarget it, or set "branch" for that upstream.')
  }

  /** The pull request may be the one that adds the pin. */
  private async examinePin(repository: string, base: string, pin: Field, head: string): Promise<void> {
    for (const revision of [base, head]) {
      const file = await this.contentOf(repository, pin.path, revision)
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

  /** The open pull request whose branch this one targets. A protected branch is a destination. */
  private async parentOf({ref, base, defaultBranch}: Linked): Promise<Ref | undefined> {
    if (base === defaultBranch) return undefined
    const {pulls, isProtected} = await fetchBranchInfo(this.api, base, ref.repository)
    const parent = pulls.find(({state}) => state === 'OPEN')
    return parent && !isProtected ? {...ref, number: parent.number} : undefined
  }

  /** The branch under the whole stack. */
  private async destinationOf(pull: Linked): Promise<string> {
    const stack = new Set([pull])
    for (const at of stack) {
      const parent = await this.parentOf(at)
      const below = parent && (await this.linked.read(parent))
      if (typeof below === 'object' && stack.size < WALK_MAX) stack.add(below)
    }
    return [...stack].at(-1)?.base ?? pull.base
  }

  private async policyOf(repository: string, base: string): Promise<PolicyReading> {
    const key = `${repository} ${base}`
    const known = this.policies.get(key)
    if (known) return known
    const file = await this.contentOf(repository, POLICY_PATH, base)
    const reading = readPolicy(file && Buffer.from(file.content ?? '', 'base64'))
    this.policies.set(key, reading)
    return reading
  }

  private async contentOf(
    repository: string,
    path: string,
    ref: string
  ): Promise<z.output<typeof contentSchema> | undefined> {
    const [owner, repo] = repository.split('/')
    try {
      return await this.api.get('GET /contents/{path}', {owner, repo, path, ref}, contentSchema)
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
  const needs = await walk(root, ref => planner.needsOf(ref))
  const {order, cycles} = mergeOrder(needs, keyOf(root))
  for (const cycle of cycles)
    planner.report('dependency-cycle', `These form a cycle: ${cycle.join(' → ')}.`, 'Remove one "Depends-On" line.')
  if (order.some(key => !needs.has(key)))
    planner.report('plan-too-large', `The set has more than ${WALK_MAX} pull requests.`, 'Land some of them first.')
  const {problems, steps} = planner
  return {problems, steps: problems.length > 0 ? [] : order.flatMap(key => steps.get(key) ?? [])}
}

/** Reads `12`, `#12`, `owner/repo#12` or an address. Without a home, a bare number names nothing. */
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
