/** The comment that ends a request. It is posted as a new comment, so that GitHub notifies people. */
import type {Removal} from '../ports.js'
import {failedJobsOf} from '../train/failed-jobs.js'
import {parseEntryRef, type Attempt, type FailedCase, type IncompleteReason, type Proof} from '../train/model.js'
import {landedUpstream} from './annotations.js'
import {describeJob} from './gates.js'
import {bullets, folded, notice, type Notice} from './layout.js'
import {reasonNotice} from './reasons/headlines.js'
import {describeExcused, describeHint} from './reports.js'
import {code, codeBlock, link, listOf, nameOf, paragraphs, shortSha, testCode} from './text.js'

const CASES_SHOWN = {open: 3, folded: 10}
const JOBS_SHOWN = 5
const COMPANIONS_SHOWN = 10

const INCOMPLETE_REASONS: Record<IncompleteReason['code'], string> = {
  'not-started': 'the run did not start',
  cancelled: 'it was cancelled, or a job reached its `timeout-minutes`',
  timeout: 'it ran out of time',
  'no-steps': 'it failed without running its steps',
  'job-missing': 'a job or check that must exist is missing',
  'job-skipped': 'a job was skipped',
  'record-missing': 'a test report is missing',
  'record-damaged': 'a test report is damaged',
  'record-empty': 'no test was executed',
  'test-missing': 'a test that must run, or one that had failed, did not run',
  'wrong-content': 'it ran on other content',
  'could-not-measure': 'the command could not measure'
}

export interface RemovalFacts {
  base: string
  isFork: boolean
  /** Plain merges of the heads give the tree of the last failure. They do not if the train rebased, stamped or pinned. */
  mergesGiveTree: boolean
}

type Blame = NonNullable<Removal['blame']>

const lastOf = ({failures}: Proof): Attempt => failures.at(-1) as Attempt

/** They name only commits that GitHub keeps for good. */
function mergeCommands({base, members, parent = base}: Attempt): string[] {
  const heads = members.map(member => parseEntryRef(member).head)
  return [
    `git fetch origin ${[...new Set([parent, base, ...heads])].join(' ')}`,
    `git switch --detach ${base}`,
    ...heads.map(head => `git merge --no-edit --no-ff ${head}`),
    // A single merge has the run's first parent already.
    ...(heads.length > 1 || parent !== base
      ? [`git switch --detach "$(git commit-tree -p ${parent} -p HEAD -m 'Test merge' 'HEAD^{tree}')"`]
      : [])
  ]
}

function reproduction(proof: Proof, {mergesGiveTree}: RemovalFacts): string | false {
  // A rerun of the failed jobs ran on the commit of the run's first execution.
  const run = proof.failures.find(({nonce}) => nonce === lastOf(proof).nonce) as Attempt
  const commands = mergesGiveTree
    ? mergeCommands(run)
    : [`git fetch origin ${run.commit}`, `git switch --detach ${run.commit}`]
  return folded(
    'Check out what was tested',
    !mergesGiveTree &&
      'Merging the branches by hand would not give the same files, so these commands fetch the very commit that was tested. Its branch is deleted, and GitHub may drop the commit in time.',
    codeBlock([...commands, `git rev-parse 'HEAD^{tree}' # ${run.tree}`].join('\n'), 'sh')
  )
}

const describeCase = ({id, message}: FailedCase): string =>
  paragraphs(`**Failed:** ${testCode(id)}`, message && codeBlock(message))

function whatFailed(proof: Proof): string {
  const last = lastOf(proof)
  const jobs = failedJobsOf(last).slice(0, JOBS_SHOWN)
  const cases = proof.cases.filter(({job, message}) => message ?? !jobs.some(each => each.job === job))
  const known = cases.map(({id}) => id)
  return paragraphs(
    ...jobs.map(job => describeJob(job, known)),
    ...cases.slice(0, CASES_SHOWN.open).map(describeCase),
    folded(
      'More failures',
      ...cases.slice(CASES_SHOWN.open, CASES_SHOWN.folded).map(describeCase),
      cases.length > CASES_SHOWN.folded && `The run's reports have the others.`
    ),
    last.gap &&
      `**No result:** ${INCOMPLETE_REASONS[last.gap.code]}${last.gap.detail ? ` (${code(last.gap.detail)})` : ''}.`,
    describeExcused(last, code),
    ...(last.hints ?? []).map(hint => `**Note:** ${describeHint(hint, code)}`)
  )
}

function proofOf({gate, proof}: Blame, head: string): string | false {
  const {failures, control, isUnconfirmed} = proof
  const runs = failures.map(({run}, index) => link(`run ${index + 1}`, run?.url)).join(', ')
  const without = link('the run to compare', control.run?.url)
  return folded(
    'Why the train holds this change responsible',
    bullets([
      `With it (commit ${shortSha(head)}), ${code(gate)} did not pass: ${runs}.`,
      isUnconfirmed
        ? `Without it, the jobs of ${code(gate)} passed: ${without}. That did not run what failed, so its green jobs are all the proof there is.`
        : `Without it, ${code(gate)} passed: ${without}.`
    ])
  )
}

/** The changes that were tested with the entry and that its own branch lacks, newest first. */
function companionsOf({entry, reason: {ids: landed = []}}: Removal, proof: Proof, base: string): string | undefined {
  const ahead = lastOf(proof)
    .members.map(member => parseEntryRef(member).id)
    .filter(id => id !== entry.id && !entry.after.includes(id))
  const list = (ids: readonly string[]): string => listOf(ids.toReversed().map(nameOf), COMPANIONS_SHOWN)
  const groups = [
    ...(ahead.length > 0 ? [`${list(ahead)} (ahead of it at the time)`] : []),
    ...(landed.length > 0 ? [`${list(landed)} (landed since it branched from ${code(base)})`] : [])
  ]
  if (groups.length === 0) return undefined
  return `It was tested together with ${groups.join(' and ')}. If the branch passes by itself, look there for the change that it clashes with.`
}

function blameNotice(removal: Removal, blame: Blame, facts: RemovalFacts): Notice {
  const {gate, proof} = blame
  const common = reasonNotice(removal.reason)
  const companions = companionsOf(removal, proof, facts.base)
  const count = proof.failures.length
  const run = link(['once', 'twice'][count - 1] ?? `${count} times`, lastOf(proof).run?.url)
  const isPlain = removal.reason.code === 'culprit' && !proof.isUnconfirmed
  return {
    ...common,
    ...(isPlain && {
      headline: `Ejected, because ${code(gate)} fails with this change`,
      why: `${code(gate)} failed ${run} with this pull request, and passed without it.`
    }),
    body: [whatFailed(proof), companions, proofOf(blame, removal.entry.head), reproduction(proof, facts)]
  }
}

export function removalComment(removal: Removal, facts: RemovalFacts): string {
  const {entry, reason, blame} = removal
  const main = blame ? blameNotice(removal, blame, facts) : reasonNotice(reason, entry.head)
  const forFork =
    facts.isFork && main.mark === 'ejected'
      ? ' Since it comes from a fork, someone with write access must approve the new commit and give that command.'
      : ''
  return notice({...main, next: `${main.next}${forFork}`, body: [landedUpstream(entry), ...(main.body ?? [])]})
}
