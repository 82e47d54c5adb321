/** An action that acts with a job's GITHUB_TOKEN, and writes down GitHub's answers. It is copied in, so it imports only Node. */
import {spawnSync} from 'node:child_process'
import {writeFileSync} from 'node:fs'
import {setTimeout as sleep} from 'node:timers/promises'

export type Task =
  /** `path` follows the API's address. A reply with the status `repeatOn` is tried again, for up to half a minute. */
  | {method: string; path: string; body?: object; repeatOn?: number}
  /** A script for bash, in a checkout whose remote has the token. */
  | {script: string}

export interface Answer {
  /** Of the reply, or of the script. */
  status: number
  text: string
  /** How long after the first try the last refused one was sent. */
  refusedForMs: number
}

const REPEAT_MS = 30_000
const PASSING_FAILURE = /fatal error in commit_refs|Internal Server Error|due to timeout/

const {env} = process

async function perform(task: Task): Promise<{status: number; text: string; isWorthRepeating: boolean}> {
  if ('script' in task) {
    const {status, stdout, stderr} = spawnSync('bash', ['-ec', task.script], {encoding: 'utf8'})
    return {status: status ?? 1, text: stderr + stdout, isWorthRepeating: PASSING_FAILURE.test(stderr + stdout)}
  }
  const headers = {authorization: `Bearer ${env.INPUT_TOKEN}`, 'x-github-api-version': env['INPUT_API-VERSION'] ?? ''}
  const reply = await fetch(env.GITHUB_API_URL + task.path, {
    method: task.method,
    headers,
    body: JSON.stringify(task.body)
  })
  return {status: reply.status, text: await reply.text(), isWorthRepeating: reply.status === task.repeatOn}
}

async function answer(task: Task): Promise<Answer> {
  const startMs = Date.now()
  for (let refusedForMs = 0; ; await sleep(500)) {
    const elapsedMs = Date.now() - startMs
    const {status, text, isWorthRepeating} = await perform(task)
    if (!isWorthRepeating || elapsedMs > REPEAT_MS) return {status, text, refusedForMs}
    refusedForMs = elapsedMs
  }
}

const answers: Answer[] = []
for (const task of JSON.parse(env.INPUT_TASKS ?? '') as Task[]) answers.push(await answer(task))
writeFileSync(`${env.RUNNER_TEMP}/answers.json`, JSON.stringify(answers))
