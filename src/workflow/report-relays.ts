/** Tells whether a workflow passes its test reports on through a later job. */
import type {Job, Workflow} from './parse.js'

const hasStep = ({steps}: Job, action: RegExp): boolean => steps.some(({uses = ''}) => action.test(uses))

/** Whether a job can run after another has failed, and upload that job's artifacts anew. */
export function relaysReports({jobs}: Workflow): boolean {
  const relays = (job: Job): boolean =>
    hasStep(job, /^actions\/upload-artifact\/merge@/i) ||
    (hasStep(job, /^actions\/download-artifact@/i) && hasStep(job, /^actions\/upload-artifact@/i))
  const outlastsFailure = (job: Job): boolean => /\b(always|failure|cancelled)\(/i.test(job.if ?? '')
  return Object.values(jobs).some(job => job.needs !== undefined && outlastsFailure(job) && relays(job))
}
