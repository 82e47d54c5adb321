import {stringify} from 'yaml'
import {allPermissions} from '../core/hub.js'
import type {Files} from '../core/git.js'
import type {Json, MergeMethod} from '../core/model.js'

export interface GatePlan {
  /** Its workflow is `NAME.yml`. */
  name: string
  /** The lane that it reads, besides the files that are in no lane. By default it reads all. */
  folder?: string
  jobs: string[]
  hasRecords: boolean
  /** Set if it goes by checks. On a branch they are those of another CI, one for each job. */
  via?: 'branch' | 'pull-request'
  /** Its job `test` runs only what a diff calls for: the whole step or nothing, or just the affected tests. */
  selects?: {what: 'step' | 'tests'; since: 'HEAD^' | 'base-sha'}

  /** Further keys of the gate in the policy, and of its workflow. */
  policy: Json
  workflow: Json
}

/** How a repository is set up. Features change it before the repository is made. */
export interface Plan {
  gates: GatePlan[]
  method: MergeMethod
  landVia: 'api' | 'push'
  verify: 'each' | 'batch'
  reruns: number
  /** Further keys of the policy. */
  policy: Json
  files: Files
  /** Where pull requests put their files. */
  folders: [string, ...string[]]
  separateJobs: boolean
  /** Whether `verdict` waits, as opposed to being woken when a run ends. */
  waits: boolean
  /** Without a concurrency group, ticks overlap. */
  hasGroup: boolean
  /** The train acts as an App. */
  hasApp?: boolean
}

export const CONTROLLER = 'merge-train.yml'

export function gatePlan(name: string, folder?: string): GatePlan {
  return {name, folder, jobs: ['test'], hasRecords: false, policy: {}, workflow: {}}
}

export function defaultPlan(): Plan {
  const landing = {method: 'merge', landVia: 'api', verify: 'each', reruns: 1} as const
  const controller = {separateJobs: false, waits: true, hasGroup: true}
  return {gates: [gatePlan('ci')], ...landing, policy: {}, files: {}, folders: ['lib'], ...controller}
}

export function workflowText(jobs: string[], rest: Json = {}, runner = 'ubuntu-latest'): string {
  const job = (): Json => ({'runs-on': runner, steps: [{name: 'Run', run: 'true'}]})
  return stringify({on: {workflow_dispatch: null}, ...rest, jobs: Object.fromEntries(jobs.map(name => [name, job()]))})
}

export function jobsOfTick({separateJobs}: Plan): string[] {
  return separateJobs ? ['build-train', 'verdict', 'land'] : ['tick']
}

export function filesOf(plan: Plan): Files {
  const gates = plan.gates.map(({name, folder, hasRecords, policy}) => {
    const reads = {...(folder && {paths: [`${folder}/**`]}), ...(hasRecords && {artifacts: ['junit*']})}
    return [name, {workflow: `${name}.yml`, timeout: '20m', ...reads, ...policy}] as const
  })
  const {method, landVia, verify, reruns} = plan
  const policy = {gates: Object.fromEntries(gates), 'merge-method': method, 'land-via': landVia, verify, reruns}
  const controller = {permissions: allPermissions('write'), ...(plan.hasGroup && {concurrency: 'merge-train'})}
  return {
    '.github/merge-train.yml': stringify({...policy, ...plan.policy}),
    [`.github/workflows/${CONTROLLER}`]: workflowText(jobsOfTick(plan), controller, 'ubuntu-slim'),
    ...Object.fromEntries(
      plan.gates.map(({name, jobs, workflow}) => [`.github/workflows/${name}.yml`, workflowText(jobs, workflow)])
    ),
    ...plan.files
  }
}
