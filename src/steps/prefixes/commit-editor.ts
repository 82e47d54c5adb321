/** Reads and sets versions and pins in a commit, and merges around conflicts in those fields. */
import type {Field, MergeMethod} from '../../policy/policy.js'
import {editText, openText, type Edit} from '../../text/edit.js'
import type {Built, Combined, FileEdit, Repo} from '../../ports.js'
import {
  describeForeignValue,
  describeMissingField,
  isDisplaced,
  ownValues,
  placeCountOf,
  valuesIn,
  withValues
} from '../../train/edits/fields.js'
import {isPreRelease} from '../../train/edits/versions.js'
import type {Graph} from '../../train/admission/shared-commits.js'
import type {Entry} from '../../train/model.js'

const SUBMODULE_MODE = '160000'

export interface FieldProblem {
  path: string
  /** Completes a sentence that starts with the path. */
  detail: string
}

/** Reads the files of a commit, and collects edits to them until `write` is called. */
export class CommitEditor {
  private readonly edits = new Map<string, FileEdit['content']>()

  constructor(
    private readonly repo: Repo,
    private readonly commit: string
  ) {}

  async bytes(path: string): Promise<Uint8Array | undefined> {
    const content = this.edits.has(path) ? this.edits.get(path) : await this.repo.readFile(this.commit, path)
    return content && 'submodule' in content ? undefined : content
  }

  /** Every value that fits the field's pattern, or the commit of its submodule. */
  async values(field: Field): Promise<string[]> {
    if (field.pattern !== undefined) {
      const bytes = await this.bytes(field.path)
      return bytes ? valuesIn(openText(bytes).text, field) : []
    }
    const files = await this.repo.files((await this.repo.commit(this.commit)).tree)
    return files.filter(({path, mode}) => path === field.path && mode === SUBMODULE_MODE).map(({oid}) => oid)
  }

  async get(field: Field): Promise<string | undefined> {
    return ownValues(await this.values(field), field)?.[0]
  }

  /** Writes one value to each of the field's places, whatever they hold. It does nothing if the field is not there. */
  async set(field: Field, values: readonly string[]): Promise<void> {
    if (field.pattern !== undefined) await this.rewrite(field.path, text => withValues(text, field, values))
    else if (values[0] && (await this.get(field))) this.edits.set(field.path, {submodule: values[0]})
  }

  /**
   * Writes `value` to fields that all stand for one thing, whose current value is that of the first: here, or in `onto`
   * if the change has edited it. If a place holds anything else, nothing is written, and the cause is returned.
   */
  async replaceCurrent(fields: readonly Field[], onto: CommitEditor, value: string): Promise<FieldProblem | undefined> {
    const first = fields[0] as Field
    const [before, after] = [await onto.values(first), await this.values(first)]
    const written = after[0] ?? ''
    if (isDisplaced(before, after)) return {path: first.path, detail: describeForeignValue(written, before[0] ?? '')}
    for (const field of fields) {
      const own = ownValues(await this.values(field), field)
      if (!own) return {path: field.path, detail: describeMissingField(field)}
      const foreign = own.find(each => ![before[0], written, value].includes(each))
      if (foreign) return {path: field.path, detail: describeForeignValue(foreign, written)}
    }
    for (const field of fields) await this.set(field, Array<string>(placeCountOf(field)).fill(value))
    return undefined
  }

  /** False if there is no such file, or `edit` returns undefined. It can throw an `UnencodableError`. */
  async rewrite(path: string, edit: Edit): Promise<boolean> {
    const bytes = await this.bytes(path)
    const edited = bytes && editText(bytes, edit)
    if (edited) this.edits.set(path, edited)
    return edited !== undefined
  }

  remove(path: string): void {
    this.edits.set(path, undefined)
  }

  /** Amends the commit instead of adding one on top, so that an entry still lands as one tested commit. */
  write(parents?: readonly string[]): Promise<Built> {
    const edits = [...this.edits].map(([path, content]) => ({path, content}))
    return this.repo.amend(this.commit, edits, parents)
  }
}

/**
 * Like `repo.combine`, but ignores conflicts in `fields`, which the caller overwrites afterwards. In a rebase they
 * remain conflicts, because every commit but the last would be left with the wrong values.
 */
export async function combineAround(
  repo: Repo,
  onto: string,
  entry: Entry,
  method: MergeMethod,
  fields: readonly Field[]
): Promise<Combined> {
  const plain = await repo.combine(onto, entry, method)
  if (!('conflicts' in plain) || method === 'rebase') return plain
  const inConflict = fields.filter(({path}) => plain.conflicts.includes(path))
  if (inConflict.length === 0) return plain
  const forkPoint = entry.alreadyApplied[0] ?? forkPointIn(await repo.graph(onto, [entry.head])) ?? onto
  const contests: Contest[] = []
  for (const field of inConflict) contests.push(...(await readContest(repo, field, forkPoint, onto, entry.head)))
  const write = async (commit: string, side: 'original' | 'merged', parents: string[]): Promise<Built> => {
    const editor = new CommitEditor(repo, commit)
    for (const contest of contests) await editor.set(contest.field, contest[side])
    return editor.write(parents)
  }
  // Reset the fields on both sides to their values at the fork point, so that git merges only the other changes.
  const ours = await write(onto, 'original', [onto])
  const theirs = await write(entry.head, 'original', [entry.head])
  const merged = await repo.combine(ours.commit, {...entry, head: theirs.commit}, method)
  if ('conflicts' in merged) return merged
  return write(merged.commit, 'merged', method === 'merge' ? [onto, entry.head] : [onto])
}

/** The values in the places of a field whose file is in conflict. */
interface Contest {
  field: Field
  /** At the fork point. */
  original: string[]
  /** The entry's where it has edited a place, and the base's elsewhere. */
  merged: string[]
}

/** Returns nothing where the conflict has to stand: a side has moved the field, or the base has become a pre-release. */
async function readContest(
  repo: Repo,
  field: Field,
  forkPoint: string,
  onto: string,
  head: string
): Promise<Contest[]> {
  const read = (commit: string): Promise<string[]> => new CommitEditor(repo, commit).values(field)
  const [atFork, atBase, atHead] = [await read(forkPoint), await read(onto), await read(head)]
  const [original, ours, theirs] = [atFork, atBase, atHead].map(values => ownValues(values, field))
  if (!original || !ours || !theirs || isDisplaced(atFork, atHead) || ours.some(isPreRelease)) return []
  const merged = theirs.map((value, index) => (value === original[index] ? (ours[index] ?? value) : value))
  return [{field, original, merged}]
}

/** The newest commit of the base that is an ancestor of the change. */
function forkPointIn(graph: Graph): string | undefined {
  return [...graph.values()].flat().find(parent => !graph.has(parent))
}
