/** Finds out whether an entry removes a test that fails ahead of it. A report cannot tell that from a test left out. */
import {decodeText} from '../../text/codec.js'
import {isGreen, isRed} from '../../train/attempts.js'
import {isNamedTest, ranCase} from '../../train/coverage.js'
import {formatEntryRef, type Attempt, type Prefix} from '../../train/model.js'
import {isRemovedBy, type FileChange} from '../../train/removed-tests.js'
import type {Tick} from '../tick.js'

/** Each file can cost requests. An entry that changes more is taken to remove no test. */
const FILES_MAX = 50

/** The tests that an entry ahead keeps failing, and that a green with both entries is not known to have run. */
function testsInQuestion({state, policy}: Tick, prefix: Prefix): string[] {
  const members = prefix.entries.map(formatEntryRef)
  const greens = state.attempts.filter(run => isGreen(run) && run.members.includes(members.at(-1) ?? ''))
  const tests = members.slice(0, greens.length > 0 ? -1 : 0).flatMap(suspect => {
    const reds = state.attempts.filter(run => isRed(run) && run.members.at(-1) === suspect)
    const isLeftOut = ({gate}: Attempt, id: string): boolean =>
      greens.some(green => green.gate === gate && green.members.includes(suspect) && !ranCase(green, {id}))
    if (reds.length <= policy.reruns) return []
    return reds.flatMap(red => red.cases.filter(failed => isNamedTest(failed) && isLeftOut(red, failed.id)))
  })
  return [...new Set(tests.map(({id}) => id))]
}

/** The value of `Prefix.removes`, for a prefix that was built on `onto`. */
export async function findRemovedTests(tick: Tick, onto: Prefix, prefix: Prefix): Promise<string[]> {
  const {repo} = tick.ports
  const tests = testsInQuestion(tick, prefix)
  const paths = tests.length > 0 ? await repo.changedFiles(onto.tree, prefix.tree) : []
  const readText = async (commit: string, path: string): Promise<string | undefined> => {
    const bytes = await repo.readFile(commit, path)
    return bytes && decodeText(bytes)
  }
  const changes: FileChange[] = []
  for (const path of paths.length <= FILES_MAX ? paths : [])
    changes.push({path, before: await readText(onto.commit, path), after: await readText(prefix.commit, path)})
  return tests.filter(test => isRemovedBy(changes, test))
}
