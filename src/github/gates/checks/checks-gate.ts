/** The driver of `checks` gates: the push of a branch or a draft pull request starts the CI, and its checks are read. */
import type {Problem} from '../../../errors.js'
import {WORKFLOWS_FOLDER, type ChecksGate} from '../../../policy/policy.js'
import type {Started} from '../../../ports.js'
import {decodeText} from '../../../text/codec.js'
import {parseEntryRef, type Attempt, type Run} from '../../../train/model.js'
import {parseWorkflow} from '../../../workflow/parse.js'
import {sideBranchOf} from '../../names.js'
import {JOB_LOGIN} from '../../pulls/identity.js'
import {checksOf} from '../../pulls/reader.js'
import type {Session} from '../../session.js'
import {rerunFailedJobs} from '../dispatch.js'
import type {DriverContext, GateDriver, ReadFile} from '../driver.js'
import {PrefixBranches} from '../prefix-branches.js'
import {fetchCommitChecks} from './commit-checks.js'
import {openDraft, targetOf} from './drafts.js'
import {pollChecks} from './poll.js'
import {workflowsAt} from './survey.js'
import {draftTriggers} from './triggers.js'
import {ACTIONS_APP_ID, isWanted, jobsReporting, wantedBy} from './wanted.js'

/** GITHUB_TOKEN starts no workflow by a push, and those of its pull requests wait for approval. */
export function needsAppToken(gate: ChecksGate): boolean {
  return (
    gate.via === 'pull-request' ||
    wantedBy(gate).some(({kind, appId}) => kind === 'workflow' || appId === ACTIONS_APP_ID)
  )
}

export function wrongToken({name, via}: ChecksGate): Problem {
  const how =
    via === 'branch'
      ? 'A branch that it pushes starts no workflow'
      : 'The runs of a draft that it opens wait for approval'
  return {
    code: 'token-starts-no-ci',
    message: `The gate "${name}" cannot run with GITHUB_TOKEN. ${how}.`,
    hint: 'Give every step of the train an App\'s token, as "merge-train init --app" does, or use a "workflow" gate.'
  }
}

async function check(gate: ChecksGate, readFile: ReadFile): Promise<Problem[]> {
  const problems: Problem[] = []
  const events = gate.via === 'branch' ? ['push'] : ['pull_request', 'pull_request_target', 'push']
  for (const {name} of wantedBy(gate).filter(({kind}) => kind === 'workflow')) {
    const path = `${WORKFLOWS_FOLDER}/${name}`
    const bytes = await readFile(path)
    const workflow = parseWorkflow(path, decodeText(bytes ?? new Uint8Array()))
    if (!bytes) {
      const message = `The gate "${gate.name}" needs ${path}, which does not exist.`
      problems.push({code: 'workflow-unknown', message, hint: 'Correct the name in the policy, or add the workflow.'})
    } else if (!workflow.hasRequiredKeys) {
      const message = `${path} is not a workflow: ${workflow.yamlError?.message ?? 'it needs "on" and "jobs"'}.`
      problems.push({code: 'workflow-invalid', message, hint: 'Correct the file.'})
    } else if (!events.some(event => event in workflow.on)) {
      const message = `The gate "${gate.name}" waits for ${path}, which has no "${events[0]}" trigger.`
      const hint =
        gate.via === 'branch'
          ? 'Add the trigger, or set "via: pull-request".'
          : 'Add the trigger, or use a "workflow" gate.'
      problems.push({code: 'workflow-no-trigger', message, hint})
    }
  }
  if (wantedBy(gate).length === 0 && gate.checks !== 'required') {
    const message = `Every check of the gate "${gate.name}" is under "may-fail".`
    problems.push({code: 'policy-invalid', message, hint: 'Name a check that must pass.'})
  }
  return problems
}

/** Whether the entries' own heads show that one of the gate's checks is a workflow's. */
function comesFromActions(gate: ChecksGate, {members}: Attempt, {pulls}: DriverContext): boolean {
  const checks = members.flatMap(member => pulls.known.get(Number(parseEntryRef(member).id)) ?? []).flatMap(checksOf)
  return wantedBy(gate).some(wanted => {
    const matching = checks.filter(({name}) => isWanted({...wanted, appId: undefined}, {name, outcome: 'success'}))
    return matching.length > 0 && matching.every(({checkSuite}) => checkSuite?.workflowRun)
  })
}

/** Whether a workflow of the gate runs for drafts into the base, and not for those into `target`. */
async function isKeptOff(
  gate: ChecksGate,
  {commit}: Attempt,
  target: string,
  context: DriverContext
): Promise<boolean> {
  return (await workflowsAt(context, commit))
    .filter(workflow => wantedBy(gate).some(wanted => jobsReporting(workflow, wanted).length > 0))
    .some(workflow => draftTriggers(workflow, context.session.base).length > draftTriggers(workflow, target).length)
}

async function start(gate: ChecksGate, attempt: Attempt, context: DriverContext): Promise<Started> {
  const {session, pulls} = context
  const {viewer} = (await pulls.cachedSnapshot()).identity
  if (viewer === JOB_LOGIN && (needsAppToken(gate) || comesFromActions(gate, attempt, context)))
    return {kind: 'refused', detail: wrongToken(gate).message, reason: {code: 'token-starts-no-ci', detail: gate.name}}
  if (gate.via === 'branch') return {kind: 'started'}
  const target = await targetOf(attempt, session)
  if (target !== session.base) {
    if (await isKeptOff(gate, attempt, target, context))
      return {kind: 'failed', detail: 'the workflow runs only for pull requests into the base'}
    const branch = {branch: sideBranchOf(attempt.ref ?? ''), commit: attempt.parent ?? ''}
    const [pushed] = await new PrefixBranches(session).create([branch])
    if (pushed?.kind !== 'done') return {kind: 'failed', detail: 'the branch to compare with could not be pushed'}
  }
  return openDraft(attempt, target, session)
}

/** Reruns the failed jobs of each workflow run that failed. */
async function retry({run}: Attempt, context: DriverContext): Promise<Run | undefined> {
  for (const {id, attempt} of run?.parts ?? [])
    if (!(await rerunFailedJobs({run: {id, attempt: attempt + 1, url: ''}}, context))) return undefined
  return run
}

/** The workflow runs that are under way on a commit. GitHub has no way to stop another CI's build. */
export async function findOpenRuns(commit: string, session: Session): Promise<number[]> {
  const [seen] = await fetchCommitChecks(session, [{commit}])
  return (seen?.runs ?? []).filter(({status}) => status !== 'completed').map(({id}) => id)
}

export const checksDriver: GateDriver<ChecksGate> = {
  workflows: gate => wantedBy(gate).flatMap(({kind, name}) => (kind === 'workflow' ? name : [])),
  check,
  // A shared concurrency group shows in the runs that it cancels.
  isSerial: () => Promise.resolve(false),
  start,
  poll: pollChecks,
  canRetry: ({ref, run, state}) =>
    ref !== undefined && state === 'red' && run?.attempt === 1 && (run.parts?.length ?? 0) > 0,
  retry,
  reusePullRun: () => Promise.resolve(undefined)
}
