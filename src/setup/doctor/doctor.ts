/** Runs all of `doctor`'s checks: first on the files, then, with a token, on the repository's settings. */
import {gateWorkflows} from '../../github/gates/drivers.js'
import {readPolicy} from '../../policy/parse.js'
import {POLICY_PATH, type Gate, type Policy} from '../../policy/policy.js'
import type {Checkout} from '../analysis/checkout.js'
import {checkBots, checkCommandReports, checkCopiedFilter, checkPaths, checkWorkflowReports} from './checks/policy.js'
import {checkBases} from './checks/bases.js'
import {checkChecksGates} from './checks/check-gates.js'
import {checkCommitUses} from './checks/commits.js'
import {checkController, checkRunner} from './checks/controller.js'
import {checkConcurrency, checkDispatchable, checkMergeGroup, checkSharedGroups} from './checks/dispatch.js'
import {checkCoverage} from './checks/coverage.js'
import {checkGraph} from './checks/graph.js'
import {checkJobs} from './checks/jobs.js'
import {checkPushes} from './checks/pushes.js'
import {checkSettings} from './checks/rules.js'
import {checkSteps} from './checks/steps.js'
import {checkSyntax} from './checks/syntax.js'
import {checkHeadMoves, checkDependencies} from './checks/dependencies.js'
import {commandCommitUses, workflowCommitUses} from '../analysis/commit-uses.js'
import {finding, type Finding} from '../analysis/diagnostic.js'
import {installationOf} from '../analysis/installation.js'
import {requiredChecksOf, SettingsReader} from './repo-settings.js'
import {coverageOf} from '../analysis/gate-coverage.js'

export interface DoctorOptions {
  base?: string
  offline?: boolean
  token?: string
  apiUrl?: string
  /** `OWNER/REPO`, where the environment says. Otherwise the `origin` remote does. */
  repository?: string
}

const SETTINGS =
  "the repository's settings: merge methods, branch rules, disabled workflows, and gates' runs on the base"

function* checkGate(checkout: Checkout, policy: Policy, gate: Gate, required?: string[]): Generator<Finding> {
  if (gate.kind === 'command') {
    yield* checkCommitUses(checkout, policy, gate, commandCommitUses(checkout, gate))
    yield* checkCommandReports(checkout, gate)
    return
  }
  // `checkDispatchable` reports a workflow that does not exist.
  for (const covered of coverageOf(checkout, gate, required)) {
    const {workflow, jobs, counted} = covered
    yield* checkJobs(gate, covered)
    yield* checkSteps(policy, gate, covered)
    yield* checkMergeGroup(covered)
    yield* checkWorkflowReports(checkout, gate, counted)
    yield* checkCopiedFilter(checkout, policy, gate, workflow)
    if (gate.kind === 'checks') yield* checkSharedGroups(checkout, gate, covered)
    else {
      yield* checkCommitUses(checkout, policy, gate, workflowCommitUses(checkout, counted))
      yield* checkConcurrency(checkout, policy, gate, workflow, jobs)
    }
  }
}

/** The checks that need only the files of a checkout. `required` are the base's required checks, if they are known. */
export async function examineFiles(checkout: Checkout, required?: string[]): Promise<Finding[]> {
  const {policy, problems} = readPolicy(checkout.bytes(POLICY_PATH))
  const installed = installationOf(checkout)
  const needed = [installed?.workflow.file, ...gateWorkflows(policy?.gates ?? []), ...(policy?.afterLand ?? [])]
  const syntax = checkout.workflows.map(each => checkSyntax(each, needed.includes(each.file) ? 'error' : 'warning'))
  const findings: Finding[] = [
    ...problems.map((problem): Finding => ({level: 'error', ...problem, file: POLICY_PATH})),
    ...(await Promise.all(syntax)).flat(),
    ...checkController(checkout, policy, installed)
  ]
  if (!policy) {
    const message = 'Without a policy that can be read, the gates were not examined.'
    return [
      ...findings,
      finding('unchecked', 'gates-unchecked', {}, message, 'Put the policy right, and run doctor again.')
    ]
  }
  const {graph, findings: ofGraph} = await checkGraph(checkout, policy)
  return [
    ...findings,
    ...(await checkDispatchable(checkout, policy)),
    ...checkRunner(checkout, policy),
    ...checkBases(checkout, policy),
    ...policy.gates.flatMap(gate => [...checkGate(checkout, policy, gate, required)]),
    ...checkChecksGates(checkout, policy, installed, required),
    ...checkCoverage(checkout, policy, required),
    ...checkPaths(checkout, policy, graph),
    ...ofGraph,
    ...checkPushes(checkout, policy, installed?.app ?? false),
    ...checkBots(checkout, policy),
    ...checkDependencies(checkout, policy, installed)
  ]
}

/** A reader of the settings, or the finding that says why there can be none. */
function readerFor({facts}: Checkout, options: DoctorOptions): SettingsReader | Finding {
  const {offline, token, apiUrl, repository = facts.repository} = options
  const skipped = (why: string, hint: string): Finding =>
    finding('unchecked', 'settings-unchecked', {}, `${why}, so doctor did not see ${SETTINGS}.`, hint)
  if (offline)
    return skipped('It ran offline', 'Run it with a token in GITHUB_TOKEN or GH_TOKEN, and without --offline.')
  if (!token)
    return skipped(
      'There is no token',
      'Set GITHUB_TOKEN or GH_TOKEN, or run the workflow by hand with the command "doctor".'
    )
  if (!repository) return skipped('The remote "origin" names no repository', 'Set GITHUB_REPOSITORY to OWNER/REPO.')
  return new SettingsReader({token, apiUrl, repository})
}

export async function examine(local: Checkout, options: DoctorOptions): Promise<Finding[]> {
  const reader = readerFor(local, options)
  const installed = installationOf(local)
  const defaultBranch = reader instanceof SettingsReader ? await reader.fetchDefaultBranch() : undefined
  const base = options.base ?? installed?.base ?? defaultBranch ?? local.facts.base
  const checkout = local.withBase(base)
  if (!(reader instanceof SettingsReader)) return [...(await examineFiles(checkout)), reader]
  const {policy} = readPolicy(local.bytes(POLICY_PATH))
  const settings = policy && defaultBranch ? await reader.read(base, policy) : undefined
  const findings = await examineFiles(checkout, settings && requiredChecksOf(settings))
  if (policy && settings) {
    findings.push(...checkSettings(settings, base, policy, installed), ...checkHeadMoves(settings, policy, installed))
    await reader.probeUpstreams(policy.upstreams)
  }
  return [...findings, ...reader.unchecked]
}
