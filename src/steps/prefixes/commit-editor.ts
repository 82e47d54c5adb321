/** Reads and sets versions and pins in a commit, and merges around conflicts in those fields. */
import type {Field, MergeMethod} from '../../policy/policy.js'
import {editText, openText, type Edit} from '../../text/edit.js'
import type {Built, Combined, FileEdit, Repo} from '../../ports.js'
import {valueIn, withValue} from '../../train/edits/fields.js'
import type {Graph} from '../../train/admission/shared-commits.js'
import type {Entry} from '../../train/model.js'

const SUBMODULE_MODE = '160000'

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

  async get(field: Field): Promise<string | undefined> {
    if (field.pattern !== undefined) {
      const bytes = await this.bytes(field.path)
      return bytes && valueIn(openText(bytes).text, field)
    }
    const files = await this.repo.files((await this.repo.commit(this.commit)).tree)
    return files.find(({path, mode}) => path === field.path && mode === SUBMODULE_MODE)?.oid
  }

  /** False if the field is not there. */
  async set(field: Field, value: string): Promise<boolean> {
    if (field.pattern !== undefined) return this.rewrite(field.path, text => withValue(text, field, value))
    if ((await this.get(field)) === undefined) return false
    this.edits.set(field.path, {submodule: value})
    return true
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
  const contested = fields.filter(({path}) => plain.conflicts.includes(path))
  if (contested.length === 0) return plain
  const forkPoint = entry.alreadyApplied[0] ?? forkPointIn(await repo.graph(onto, [entry.head])) ?? onto
  // Reset the fields on both sides to their values at the fork point, so that git merges only the other changes.
  const ours = await copyFields(repo, contested, forkPoint, onto, [onto])
  const theirs = await copyFields(repo, contested, forkPoint, entry.head, [entry.head])
  const merged = await repo.combine(ours.commit, {...entry, head: theirs.commit}, method)
  if ('conflicts' in merged) return merged
  return copyFields(repo, contested, entry.head, merged.commit, method === 'merge' ? [onto, entry.head] : [onto])
}

/** The newest commit of the base that is an ancestor of the change. */
function forkPointIn(graph: Graph): string | undefined {
  return [...graph.values()].flat().find(parent => !graph.has(parent))
}

async function copyFields(repo: Repo, fields: Field[], from: string, to: string, parents: string[]): Promise<Built> {
  const [source, editor] = [new CommitEditor(repo, from), new CommitEditor(repo, to)]
  for (const field of fields) {
    const value = await source.get(field)
    if (value !== undefined) await editor.set(field, value)
  }
  return editor.write(parents)
}
