/** What a row can do in the scratch repository: as its admin, as a second account, or as a job with GITHUB_TOKEN. */
import {randomBytes} from 'node:crypto'
import {ifRefused, isStatus} from '../../src/github/api/errors.js'
import {unzipFile} from '../../src/records/index.js'
import {Client} from './client.js'
import {baseFiles, type Setup} from './files.js'
import {History, type Files} from './history.js'
import type {Answer, Task} from './in-job.js'
import {RowEnded, type Observer} from './observer.js'
import {Pull} from './pull.js'
import {OWN_NAME, type Run, type Scratch} from './scratch.js'

/** What the user has offered beyond their own token. */
export interface Extras {
  secondToken?: string
  app?: boolean
  webhook?: string
}

export interface Row {
  /** For `--only`. */
  name: string
  title: string
  needs?: keyof Extras
  setup?: Setup
  play(stage: Stage, see: Observer): Promise<void>
}

export const NEEDS: Record<keyof Extras, string> = {
  secondToken: 'it needs a second account, in LIVE_SECOND_TOKEN',
  app: 'it needs an App, and --app',
  webhook: 'it needs an address, in --webhook'
}

export interface Rules {
  reviews?: number
  checks?: string[]
}

export class Stage {
  readonly api: Client
  /** The second account, which has write access. */
  readonly second: Client | undefined
  private earlierRuns = new Set<number>()

  constructor(
    readonly scratch: Scratch,
    readonly extras: Extras,
    private readonly see: Observer
  ) {
    this.api = scratch.api
    this.second = extras.secondToken ? new Client({...scratch.address, token: extras.secondToken}) : undefined
  }

  async setUp(setup: Setup | undefined): Promise<void> {
    this.earlierRuns = new Set((await this.scratch.runs()).map(({id}) => id))
    await this.commitToBase(baseFiles(this.scratch.address.repository, setup), true)
  }

  async commitToBase(files: Files, replace = false): Promise<void> {
    const {history, baseRef} = this.scratch
    const parent = await this.scratch.baseTip()
    await history.push({
      ref: baseRef,
      to: await history.commit('Set up a row', files, {parent, replace}),
      expect: parent
    })
  }

  /** Pushes a new branch. No name is used twice, since GitHub remembers a branch's pushes and pull requests. */
  async branch(
    name: string,
    files: Files = {},
    parent?: string,
    history = this.scratch.history
  ): Promise<{branch: string; head: string}> {
    await this.see.pause()
    const branch = `${name}-${randomBytes(3).toString('hex')}`
    const head = await history.commit(
      `Add ${name}`,
      {[`${branch}.txt`]: `${name}\n`, ...files},
      {parent: parent ?? (await this.scratch.baseTip())}
    )
    await history.push({ref: `refs/heads/${branch}`, to: head, expect: undefined})
    return {branch, head}
  }

  async open(name: string, files: Files = {}, {body = '', onto}: {body?: string; onto?: Pull} = {}): Promise<Pull> {
    const {branch, head} = await this.branch(name, files, onto?.head)
    const params = {title: `Add ${name}`, body, head: branch, base: onto?.branch ?? this.scratch.base}
    return new Pull(this.api, (await this.api.send<{number: number}>('POST /pulls', params)).number, branch, head)
  }

  /** The fork belongs to the second account, and stays. GitHub answers with the one that exists, if there is one. */
  async openFromFork(name: string, files: Files): Promise<Pull> {
    const second = this.second as Client
    const {full_name: repository} = await this.orSkip('A fork', second.send<{full_name: string}>('POST /forks'))
    const fork = new History(this.scratch.folder, {...second.address, repository})
    await this.see.until('the fork', async () => (await fork.refs().catch(() => undefined))?.size)
    const {branch, head} = await this.branch(name, files, undefined, fork)
    const params = {title: `Add ${name}`, head: `${repository.split('/')[0]}:${branch}`, base: this.scratch.base}
    return new Pull(this.api, (await second.send<{number: number}>('POST /pulls', params)).number, branch, head)
  }

  async addRuleset({reviews, checks}: Rules): Promise<void> {
    const review = {
      required_approving_review_count: reviews,
      ...{dismiss_stale_reviews_on_push: false, require_code_owner_review: false},
      ...{require_last_push_approval: false, required_review_thread_resolution: false}
    }
    const statuses = {
      strict_required_status_checks_policy: false,
      required_status_checks: checks?.map(context => ({context}))
    }
    const rules = [
      ...(reviews === undefined ? [] : [{type: 'pull_request', parameters: review}]),
      ...(checks ? [{type: 'required_status_checks', parameters: statuses}] : [])
    ]
    const conditions = {ref_name: {include: [this.scratch.baseRef], exclude: []}}
    await this.orSkip(
      'A ruleset',
      this.api.send('POST /rulesets', {name: OWN_NAME, target: 'branch', enforcement: 'active', conditions, rules})
    )
  }

  async addClassicProtection({reviews, checks}: Rules): Promise<void> {
    const params = {
      branch: this.scratch.base,
      required_status_checks: checks ? {strict: false, contexts: checks} : null,
      required_pull_request_reviews: reviews === undefined ? null : {required_approving_review_count: reviews},
      enforce_admins: false,
      restrictions: null
    }
    await this.orSkip('Classic protection', this.api.send('PUT /branches/{branch}/protection', params))
  }

  /** Skips the rest of the row if the repository's plan or the token lacks a feature. */
  async orSkip<T>(what: string, request: Promise<T>): Promise<T> {
    return request.catch((error: unknown) => {
      if (!isStatus(error, 403, 404)) throw error
      this.see.skip(what, `GitHub does not offer it here (${error.detail})`)
      throw new RowEnded()
    })
  }

  /** This row's runs of a workflow, oldest first. */
  async runs(workflow = ''): Promise<Run[]> {
    const runs = await this.scratch.runs()
    return runs.filter(({id, path}) => !this.earlierRuns.has(id) && path.includes(`/${workflow}`)).reverse()
  }

  /** Returns the run's id. A workflow that has only just been pushed is refused at first. */
  async dispatch(workflow: string, inputs: Record<string, string> = {}, ref = this.scratch.base): Promise<number> {
    const params = {ref, inputs, return_run_details: true}
    const send = (): Promise<{workflow_run_id: number}> =>
      this.api.send(`POST /actions/workflows/${workflow}/dispatches`, params)
    return (await this.see.insist(send)).workflow_run_id
  }

  run(id: number): Promise<Run | undefined> {
    return this.api.send<Run>(`GET /actions/runs/${id}`).catch(ifRefused(() => undefined))
  }

  ended(id: number, attempt = 1): Promise<Run> {
    return this.see.until(`the end of run ${id}`, async () => {
      const run = await this.run(id)
      return run?.status === 'completed' && run.run_attempt >= attempt && run
    })
  }

  /** A request for `asJob`, with a route as for `api.send`. */
  request(route: string, body?: object, repeatOn?: number): Task {
    const [method = '', path = ''] = route.split(' ')
    return {method, path: `/repos/${this.scratch.address.repository}${path}`, body, repeatOn}
  }

  /** Carries out the tasks in order, in a job with the train's permissions, or with `reader` one that may only read. */
  async asJob<const T extends Task[]>(tasks: T, as: 'writer' | 'reader' = 'writer'): Promise<{[K in keyof T]: Answer}> {
    const {
      id,
      conclusion,
      html_url: url
    } = await this.ended(await this.dispatch(`${as}.yml`, {tasks: JSON.stringify(tasks)}))
    if (conclusion !== 'success') throw new Error(`Its job ended as ${conclusion}. See ${url}`)
    const artifact = await this.see.until('the answers of a job', async () => (await this.artifactsOf(id))[0])
    const zip = await this.api.send<ArrayBuffer>(`GET /actions/artifacts/${artifact.id}/zip`)
    return JSON.parse(new TextDecoder().decode(await unzipFile(new Uint8Array(zip), 'answers.json'))) as {
      [K in keyof T]: Answer
    }
  }

  artifactsOf(runId: number): Promise<{id: number; created_at: string}[]> {
    return this.api.list(`GET /actions/runs/${runId}/artifacts`, {}, 'artifacts')
  }
}
