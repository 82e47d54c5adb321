/**
 * The library: what `import ... from 'merge-train'` gives. Every export here is a promise to those who use it, and
 * docs/library.md lists it. Importing this file has no side effect.
 */

// The steps, and the ports that they act through.
export {buildTrain} from './steps/build-train.js'
export {verdict, type VerdictOptions} from './steps/verdict.js'
export {land} from './steps/land.js'
export type {Outcome, StepOptions} from './steps/tick.js'
export type {
  Changes,
  Clock,
  Context,
  Gates,
  Host,
  ImportCache,
  Lander,
  Log,
  Notifier,
  Ports,
  Repo,
  Stacks,
  Store
} from './ports.js'
export type {Board, TrainEvent} from './state/schema.js'

// The ports on GitHub and on local branches.
export {openGitHubPorts, openLocalPorts, type GitHubOptions, type OpenLocalPorts} from './main/library-ports.js'
export type {LocalOptions} from './local/ports.js'
export {runLocalTrain, type RunOptions} from './local/run.js'
export type {RunResult} from './local/result.js'

// The decisions, which are pure.
export {admit, type Admission, type Candidate} from './train/admission/admit.js'
export {evaluateQueue, type BuildRequest, type Evaluation} from './train/evaluate.js'
export {evidenceOf, type Observation} from './train/evidence.js'
export {blame} from './train/blame/blame.js'
export {nextAction, type QueueAction} from './train/blame/next-action.js'
export {schedule, type Schedule, type ScheduleInputs} from './train/planning/schedule.js'
export {landable} from './train/landing/landable.js'
export type {Attempt, Conflict, Entry, Evidence, GateVerdict, History, Prefix, Reason} from './train/model.js'

// The readers.
export {parsePolicy, readPolicy, type PolicyOptions, type PolicyReading} from './policy/parse.js'
export type {Gate, Policy} from './policy/policy.js'
export {readFileReport, readFolder, readReport, type Report, type TestCase} from './records/index.js'

export {TrainError, type Problem} from './errors.js'
