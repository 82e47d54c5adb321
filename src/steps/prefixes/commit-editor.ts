import type {Field, MergeMethod} from '../../policy/policy.js'
import {openText} from '../../policy/text.js'
import type {Built, Combined, FileEdit, Repo} from '../../ports.js'
import {valueIn, withValue} from '../../train/edits/fields.js'
import type {Graph} from '../../train/admission/shared-commits.js'
import type {Entry} from '../../train/model.js'

const SUBMODULE_MODE = '160000'

/** The files of a commit, with edits that are yet to be written. */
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

  /** False if there is no such file, or `change` gives nothing. */
  async rewrite(path: string, change: (text: string) => string | undefined): Promise<boolean> {
    const bytes = await this.bytes(path)
    const file = bytes && openText(bytes)
    const text = file && change(file.text)
    if (!file || text === undefined) return false
    this.edits.set(path, file.save(text))
    return true
  }

  remove(path: string): void {
    this.edits.set(path, undefined)
  }

  /** The commit as edited. It replaces the one that was read, so a landing stays one tested commit. */
  write(parents?: readonly string[]): Promise<Built> {
    const edits = [...this.edits].map(([path, content]) => ({path, content}))
    return this.repo.amend(this.commit, edits, parents)
  }
}

/**
 * Combines as usual, except that a clash over `fields` is no conflict, since the caller sets those afterwards. A rebase
 * gets no such help: its commits before the last would be left with the wrong values.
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
  // With both sides put back to where they parted, the lines around the fields merge as if those had never changed.
  const ours = await copyFields(repo, contested, forkPoint, onto, [onto])
  const theirs = await copyFields(repo, contested, forkPoint, entry.head, [entry.head])
  const levelled = await repo.combine(ours.commit, {...entry, head: theirs.commit}, method)
  if ('conflicts' in levelled) return levelled
  return copyFields(repo, contested, entry.head, levelled.commit, method === 'merge' ? [onto, entry.head] : [onto])
}

/** The newest commit of the base that a change has grown from. */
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
