/** Collects the names of failed tests from a step's output, and makes them fit to be stored and posted. */
import {shortenId} from '../text/shorten.js'
import {maskCredentials, maskVarying} from './masks.js'
import {RUNNERS} from './runners.js'

const NAMES_MAX = 10
const NAME_LENGTH_MAX = 200

/** What Turborepo (`api:test: `), pnpm (`packages/api test: `) and concurrently (`[api] `) put before a task's lines. */
const TASK = /^(?:([\w@/.-]{1,80}[: ][a-z][\w:-]{0,40}):|\[([\w@/.:-]{1,80})\])(?: |$)/
const TASKS_MAX = 1000

/** Control characters, and those that hide text or change its direction. */
const UNSEEN = /[\p{C}\s]+/gu
/** node:test names a file that did not load by its absolute path. */
const FOLDERS = /^(?:[A-Za-z]:)?[\\/]\S*[\\/](?=[^\\/\s]+\.[cm]?[jt]sx?$)/

const namesIn = (lines: readonly string[]): string[] => RUNNERS.flatMap(read => [...read(lines)])

/** The lines of tasks that ran side by side are mixed, so each task's are read apart. */
function namesInTasks(lines: readonly string[]): string[] {
  const tasks = new Map<string, string[]>()
  for (const line of lines) {
    const [prefix, first, second] = TASK.exec(line) ?? []
    const task = first ?? second
    if (!prefix || !task) continue
    if (!tasks.has(task) && tasks.size < TASKS_MAX) tasks.set(task, [])
    tasks.get(task)?.push(line.slice(prefix.length))
  }
  return [...tasks].flatMap(([task, own]) => namesIn(own).map(name => `${task} > ${name}`))
}

function tidy(name: string): string {
  const visible = name.replace(UNSEEN, ' ').trim().replace(FOLDERS, '')
  return shortenId(maskVarying(maskCredentials(visible)), NAME_LENGTH_MAX)
}

/** Sorted, so that neither the order in which tests ran nor the limit makes like failures differ. */
export function failedTests(lines: readonly string[]): string[] {
  const direct = namesIn(lines)
  const names = new Set(direct.length > 0 ? direct : namesInTasks(lines))
  // A copy of each, since a slice of a string keeps the whole log in memory.
  return [...new Set([...names].map(tidy))]
    .filter(Boolean)
    .sort()
    .slice(0, NAMES_MAX)
    .map(name => Buffer.from(name).toString())
}
