/** Reads the policy and the workflow files at a commit. */
import {z} from 'zod'
import {TrainError} from '../../errors.js'
import {readPolicy, refuseOversized, type PolicyReading} from '../../policy/parse.js'
import {POLICY_PATH, WORKFLOWS_FOLDER, type Policy} from '../../policy/policy.js'
import {decodeText} from '../../text/codec.js'
import {parseWorkflow, type Workflow} from '../../workflow/parse.js'
import type {Api} from '../api/client.js'
import {isStatus} from '../api/errors.js'
import {checkWorkflows} from '../gates/drivers.js'
import type {Session} from '../session.js'

/** By commit, since an idle tick needs the policy in several places, and should ask for it once. */
const fetched = new WeakMap<Api, Map<string, PolicyReading>>()

/** Reads the policy through the API, for when there is no clone. */
export async function fetchPolicy(api: Api, commit: string): Promise<PolicyReading> {
  const known = fetched.get(api) ?? new Map<string, PolicyReading>()
  const reading = known.get(commit) ?? (await requestPolicy(api, commit))
  fetched.set(api, known.set(commit, reading))
  return reading
}

/** The policy at the tip of the base. Undefined if there is no such branch. */
export async function fetchBasePolicy({api, remote, base}: Session): Promise<PolicyReading | undefined> {
  const tip = (await remote.list(`refs/heads/${base}`)).get(`refs/heads/${base}`)
  return tip === undefined ? undefined : fetchPolicy(api, tip)
}

async function requestPolicy(api: Api, ref: string): Promise<PolicyReading> {
  try {
    const schema = z.object({content: z.string(), size: z.number()})
    const {content, size} = await api.get('GET /contents/{+path}', {path: POLICY_PATH, ref}, schema)
    // GitHub leaves out the content of a file over 1 MB.
    return refuseOversized(size) ?? readPolicy(Buffer.from(content, 'base64'))
  } catch (error) {
    if (isStatus(error, 404)) return readPolicy(undefined)
    throw error
  }
}

/** Each file is read and parsed once for each commit. */
export class Configs {
  private readonly files = new Map<string, Promise<Uint8Array | undefined>>()
  private readonly readings = new Map<string, PolicyReading>()
  private readonly workflows = new Map<string, Workflow>()

  constructor(private readonly session: Session) {}

  async read(commit: string): Promise<PolicyReading> {
    const known = this.readings.get(commit)
    if (known) return known
    const {policy, problems} = readPolicy(await this.file(commit, POLICY_PATH))
    if (policy) problems.push(...(await checkWorkflows(policy, path => this.file(commit, path))))
    this.readings.set(commit, {policy, problems})
    return {policy, problems}
  }

  async policy(commit: string): Promise<Policy> {
    const {policy, problems} = await this.read(commit)
    if (!policy || problems.length > 0) throw new TrainError(problems)
    return policy
  }

  /** A file that is missing or invalid reads as an empty workflow. `read` reports that, for the policy's workflows. */
  async workflow(commit: string, name: string): Promise<Workflow> {
    const path = `${WORKFLOWS_FOLDER}/${name}`
    const key = `${commit}:${path}`
    const workflow =
      this.workflows.get(key) ?? parseWorkflow(path, decodeText((await this.file(commit, path)) ?? new Uint8Array()))
    this.workflows.set(key, workflow)
    return workflow
  }

  file(commit: string, path: string): Promise<Uint8Array | undefined> {
    const key = `${commit}:${path}`
    const file = this.files.get(key) ?? this.session.repo.readFile(commit, path)
    this.files.set(key, file)
    return file
  }
}
