/** Applies file edits to a commit without a work tree. */
import type {Built, FileEdit} from '../ports.js'
import type {Git} from './git.js'

/** File names can be any bytes. Latin-1 maps each byte to one character, so names pass through unchanged. */
const BYTES = 'latin1'

interface TreeEdit {
  names: string[]
  content: FileEdit['content']
}

/** Stores a file, and returns its mode, type and id as `mktree` reads them. Undefined for a deletion. */
async function writeLeaf(git: Git, content: TreeEdit['content'], before = ''): Promise<string | undefined> {
  if (content === undefined) return undefined
  if ('submodule' in content) return `160000 commit ${content.submodule}`
  const oid = await git.text(['hash-object', '-w', '--no-filters', '--stdin'], {input: content})
  return `${before.startsWith('100755') ? '100755' : '100644'} blob ${oid}`
}

/**
 * Rewrites only the trees above the edits, so a partial clone fetches no file. Undefined if the tree becomes empty.
 */
async function editTree(git: Git, tree: string | undefined, treeEdits: TreeEdit[]): Promise<string | undefined> {
  const listing = tree ? (await git.bytes(['ls-tree', '-z', tree])).toString(BYTES).split('\0').slice(0, -1) : []
  const rows = new Map(listing.map(row => [row.slice(row.indexOf('\t') + 1), row.slice(0, row.indexOf('\t'))]))
  for (const name of new Set(treeEdits.map(({names}) => names[0] ?? ''))) {
    const own = treeEdits.filter(({names}) => names[0] === name).map(edit => ({...edit, names: edit.names.slice(1)}))
    const leaf = own.findLast(({names}) => names.length === 0)
    const [, type, oid] = rows.get(name)?.split(' ') ?? []
    const folder = leaf ? undefined : await editTree(git, type === 'tree' ? oid : undefined, own)
    const row = leaf ? await writeLeaf(git, leaf.content, rows.get(name)) : folder && `040000 tree ${folder}`
    if (row) rows.set(name, row)
    else rows.delete(name)
  }
  const input = Buffer.from([...rows].map(([name, row]) => `${row}\t${name}\0`).join(''), BYTES)
  return rows.size > 0 ? git.text(['mktree', '-z', '--missing'], {input}) : undefined
}

/** `Repo.amend`, with plumbing alone. The copy keeps the message, author, committer and dates, but is unsigned. */
export async function amend(
  git: Git,
  commit: string,
  edits: readonly FileEdit[],
  parents?: readonly string[]
): Promise<Built> {
  const text = (await git.bytes(['cat-file', 'commit', commit])).toString(BYTES)
  const end = text.includes('\n\n') ? text.indexOf('\n\n') : text.length
  const headers = text.slice(0, end).split('\n')
  const valuesOf = (name: string): string[] =>
    headers.filter(line => line.startsWith(`${name} `)).map(line => line.slice(name.length + 1))
  const treeEdits = edits.map(({path, content}) => ({names: Buffer.from(path).toString(BYTES).split('/'), content}))
  const tree = (await editTree(git, valuesOf('tree')[0], treeEdits)) ?? (await git.text(['mktree'], {input: ''}))
  const lines = [
    `tree ${tree}`,
    ...(parents ?? valuesOf('parent')).map(parent => `parent ${parent}`),
    ...headers.filter(line => /^(author|committer|encoding) /.test(line))
  ]
  const input = Buffer.from(lines.join('\n') + text.slice(end), BYTES)
  return {commit: await git.text(['hash-object', '-t', 'commit', '-w', '--stdin'], {input}), tree}
}
