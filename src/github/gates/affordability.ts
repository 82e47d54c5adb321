/** Estimates what a policy's runs cost in API requests, and says so if the token's quota cannot keep up with them. */
import {z} from 'zod'
import type {Problem} from '../../errors.js'
import {declaresReports, type Gate} from '../../policy/policy.js'
import type {Context} from '../../ports.js'
import type {Job, Workflow} from '../../workflow/parse.js'
import type {Configs} from '../config/files.js'
import type {Cache} from '../store/cache.js'

/** Beside the downloads: a run's dispatch and its lists of jobs and artifacts, and the ticks of a landing. */
const REQUESTS = {run: 3, landing: 15}

const strategySchema = z.object({matrix: z.record(z.string(), z.unknown())})

/** A dimension that an expression gives counts as one value. */
function legsOf({strategy}: Job): number {
  const {include, exclude, ...dimensions} = strategySchema.safeParse(strategy).data?.matrix ?? {}
  const lengthOf = (values: unknown): number => (Array.isArray(values) ? values.length : 0)
  const product = Object.values(dimensions).reduce((legs: number, values) => legs * (lengthOf(values) || 1), 1)
  return Math.max(1, product - lengthOf(exclude), lengthOf(include))
}

/** One for each job that uploads something. If none is seen to, an action may do it for any of them. */
function reportsIn(workflow: Workflow): number {
  const jobs = Object.values(workflow.jobs)
  const uploading = jobs.filter(({steps}) => steps.some(({uses}) => /^actions\/upload-artifact@/i.test(uses ?? '')))
  return (uploading.length > 0 ? uploading : jobs).reduce((sum, job) => sum + legsOf(job), 0)
}

/** Goes by the workflow files until a gate's run has shown how many reports it leaves. */
export async function checkAffordable(
  hourlyRequests: number,
  {policy, baseCommit}: Context,
  configs: Configs,
  {reportCounts, runCounts = {}}: Cache
): Promise<Problem[]> {
  const downloadsOf = async (gate: Gate): Promise<number> => {
    if (gate.kind === 'command') return declaresReports(gate) ? 2 : 1
    if (!declaresReports(gate)) return 0
    if (gate.kind === 'checks') return reportCounts[gate.name] ?? 1
    return reportCounts[gate.name] ?? reportsIn(await configs.workflow(baseCommit, gate.workflow))
  }
  // A `checks` gate is polled through GraphQL. It costs a draft, and for each of its workflow runs the run and its lists.
  const startAndReading = (gate: Gate): number =>
    gate.kind === 'checks'
      ? Number(gate.via === 'pull-request') +
        REQUESTS.run * (runCounts[gate.name] ?? Number(gate.via === 'pull-request'))
      : REQUESTS.run
  let downloads = 0
  for (const gate of policy.gates) downloads += await downloadsOf(gate)
  const requests = REQUESTS.landing + policy.gates.reduce((sum, gate) => sum + startAndReading(gate), downloads)
  if (requests * policy.maxPrefixes <= hourlyRequests) return []
  const pace = Math.round((10 * hourlyRequests) / requests) / 10
  return [
    {
      code: 'quota-too-small',
      message: `Testing a prefix costs about ${requests} API requests, ${downloads} of them for artifacts. The token's ${hourlyRequests} an hour pay for ${pace} prefixes at most, and "max-prefixes" is ${policy.maxPrefixes}, so a busy train will wait for its quota.`,
      hint: 'Merge the reports of a run into one artifact and name only that under "artifacts", use "verify: batch", or give the train an App\'s token.'
    }
  ]
}
