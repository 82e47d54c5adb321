/** The wording of a local train, where the next step is a command and never a comment. */
import type {Reason, ReasonCode} from '../train/model.js'
import {plainQuote} from './events.js'
import {explain, howToUpdate, type Explanation} from './reasons.js'
import {branchName, listOf, shellWord, timeOf} from './text.js'

const AGAIN = 'then run the train again.'

const NEXT: Partial<Record<ReasonCode, (ids: string, reason: Reason) => string>> = {
  'conflict-ahead': ids => `If ${ids} lands, resolve the conflict; ${AGAIN}`,
  'head-changed': () => 'Run the train again to land its new head.',
  withdrawn: () => `If it should land, see that the branch exists, ${AGAIN}`,
  'dependency-cycle': () => `Rebase them so that they share no commits, ${AGAIN}`,
  'contains-other': ids => `Land ${ids} with it, rebase to drop those commits, or delete ${ids}; ${AGAIN}`,
  'dependency-waiting': ids => `Clear the way for ${ids}, ${AGAIN}`,
  'policy-invalid': () => `Commit a correction, ${AGAIN}`,
  unbuildable: () => `Rebase it into new commits, ${AGAIN}`,
  'merge-delayed': () => `Remove the cause, ${AGAIN}`,
  'merge-refused': () => `Remove the cause, ${AGAIN}`,
  'base-red': () => 'Repair the base or the gate, or add a branch that holds the fix; then run the train again.',
  'base-incomplete': () => `Check the gate's command, --records and --timeout against its log, ${AGAIN}`,
  'freeze-window': () => 'Run the train again when it has ended.',
  'tree-mismatch': () => `Check the base, ${AGAIN}`,
  conflict: (_, reason) => `${howToUpdate(reason)}, ${AGAIN}`,
  empty: () => 'Leave it out, or commit its changes.',
  culprit: () => `Commit a fix, ${AGAIN}`,
  unstable: () => `Look for what it makes unreliable, ${AGAIN}`,
  incomplete: () => `Look for the cause in the log, ${AGAIN}`
}

export function explainLocally(reason: Reason | 'interrupted' | 'unproved' | 'unwatched'): Explanation {
  if (reason === 'unwatched') {
    return {
      why: 'The wait was interrupted, and the branch is still in the train.',
      next: 'The same command waits again, and "merge-train remove" withdraws it.'
    }
  }
  if (reason === 'interrupted') return {why: 'The train was interrupted.', next: 'The same command resumes it.'}
  if (reason === 'unproved') {
    return {why: 'The gates have neither passed it nor proved it at fault.', next: `Look at the log, ${AGAIN}`}
  }
  const {why, next} = explain(reason, plainQuote, branchName)
  return {why, next: NEXT[reason.code]?.(listOf(reason.ids ?? []), reason) ?? next}
}

type Gates = {command: string; records: string[]}[]

/** Overrides of the policy, as the flags that give them. */
export function flagsOf({
  gates = [],
  records = [],
  reuse,
  ...rest
}: {
  gates?: Gates
  records?: string[]
  reuse?: false
}): string {
  const flag = (key: string, values: string | number | string[]): string[] =>
    (Array.isArray(values) ? values : [values]).map(
      value => `--${key.replace(/[A-Z]/g, '-$&').toLowerCase()} ${shellWord(String(value))}`
    )
  return [
    ...flag('records', records),
    ...gates.flatMap(gate => [...flag('gate', gate.command), ...flag('records', gate.records)]),
    ...Object.entries(rest as Record<string, string | number | string[]>).flatMap(([key, value]) => flag(key, value)),
    ...(reuse === false ? ['--no-reuse'] : [])
  ].join(' ')
}

export const NOTICES = {
  remembered: (flags: string): string => `With what is remembered, the flags are: ${flags}`,
  behindRun: (pid: number): string => `Process ${pid} has the train. The requests of "add" follow when it has ended.`,
  settingUp: (gate: string, slot: number, cause: string): string => `Setting up ${gate} in slot ${slot}: ${cause}.`,
  setupCauses: {
    new: 'the work tree is new',
    clean: 'a run that may decide an ejection starts clean',
    damaged: 'the work tree could not be reset',
    command: 'the setup command has changed',
    input: (path: string): string => `${path} has changed`,
    tracked: (path: string): string => `the setup changes the tracked file ${path}, so no work tree stays warm`,
    output: (path: string): string => `${path} is no longer as the setup left it`
  },
  built: (gate: string, paths: string[]): string =>
    `The setup of ${gate} left ${listOf(paths, 5)}, which later runs keep. If that is built from the source, they test an old build: remove it in the setup, and build it in the gate.`,
  leaks: (gate: string, leaks: {source: string; target: string}[]): string =>
    `${gate} may be testing another checkout's code, since ${listOf(
      leaks.map(({source, target}) => `${source} leads to ${target}`),
      5
    )}. Install inside the gate's own work tree, with --setup.`,
  passedAlone: (gate: string): string =>
    `${gate} failed beside other runs or in a used work tree, and then passed alone. If it needs a port or a database of its own, choose it by $MERGE_TRAIN_SLOT.`,
  reused: (id: string, gate: string, atMs: number): string =>
    `${id} lands on a reused result: ${gate} was green on the same content at ${timeOf(atMs)}, and did not run again. If the environment changes, use --no-reuse.`,
  uncommitted: (id: string, folder: string, files: string[]): string =>
    `${id} has uncommitted work in ${folder}, which is neither tested nor landed: ${listOf(files, 5)}.`,
  noCommits: (id: string, base: string): string =>
    `${id} has no commits that ${base} lacks, so it counts as landed and nothing is tested. Is its work committed?`,
  unknownPackage: (gate: string, name: string): string =>
    `The gate "${gate}" names the package ${JSON.stringify(name)}, which is in no workspace, so it runs for every change. "merge-train doctor" lists the packages.`,
  testedBehind: (base: string, ahead: string[]): string =>
    `It was tested on top of ${ahead.length > 0 ? listOf(ahead) : `newer commits of ${base}`}, so it may pass by itself: bring it up to date with ${base} to see the failure.`,
  noRoom: (folder: string, log: string): string =>
    `a gate failed with next to no space left in ${folder}. Its log is ${log}.`,
  resuming: 'Resuming the run that was interrupted.',
  anonymous: 'git has no user.name and user.email here, so the commits are made as "merge-train".',
  notRun: (gates: string[]): string =>
    `Workflow gates run only on GitHub, as do gates that go by checks, so these are not run: ${listOf(gates)}.`,
  carried: (ids: string[]): string =>
    `The commits of ${listOf(ids)} are inside the named branches, and land with them. Name a branch to land it on its own.`,
  missing: (folder: string): string =>
    `its work tree ${folder} is missing, which "git worktree repair" or "git worktree prune" settles`,
  stuck: (folder: string): string => `The work tree ${folder} could not be removed. Delete it by hand.`
}
