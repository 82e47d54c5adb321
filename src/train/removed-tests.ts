/**
 * Judges from a diff whether a change removes a test. It goes by the test's name in the text, so it can be wrong. That
 * costs an ejection of an entry that does fail, or one reorder.
 */

/** A file's text before and after a change. Undefined where the file does not exist. */
export interface FileChange {
  path: string
  before?: string
  after?: string
}

/** What runners put between a file, a suite and a test. */
const SEPARATORS = / [›>»] |::|#/

/** The forms in which source code may spell a test's name: whole, without its parameters, and without its class. */
function namesOf(test: string): string[] {
  const last = test.split(SEPARATORS).at(-1) ?? ''
  const bare = last.replace(/[[(].*$/, '').trim()
  const unqualified = bare.includes(' ') ? bare : (bare.split('.').at(-1) ?? '')
  return [last, bare, unqualified, unqualified.split('/')[0] ?? ''].filter(name => name.length >= 3)
}

/** Whether the test's name is gone from the changed files, or a file that is named like the test is. */
export function isRemovedBy(changes: readonly FileChange[], test: string): boolean {
  const names = namesOf(test)
  const countIn = (side: 'before' | 'after', name: string): number =>
    changes.filter(change => change[side] !== undefined && `${change.path}\n${change[side]}`.includes(name)).length
  const name = names.find(each => countIn('before', each) > 0)
  if (name !== undefined) return countIn('after', name) === 0
  // A name that is built at run time is nowhere in the text, but the id may name the test's file.
  return changes.some(({path, after}) => after === undefined && test.includes(path))
}
