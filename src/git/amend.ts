import type {Built, FileEdit} from '../ports.js'
import type {Git} from './git.js'

/** Names are bytes, and this encoding keeps each as one character. */
const BYTES = 'latin1'

interface Step {
  names: string[]
  content: FileEdit['content']
}

/** What `mktree` needs before the name: mode, type and id. */
async function leafOf(git: Git, content: Step['content'], before = ''): Promise<string | undefined> {
  if (content === undefined) return undefined
  if ('submodule' in content) return `160000 commit ${content.submodule}`
  const oid = await git.text(['hash-object', '-w', '--no-filters', '--stdin'], {input: content})
  return `${before.startsWith('100755') ? '100755' : '100644'} blob ${oid}`
}

/** Rewrites only the trees on the way to the edits, so a blobless clone fetches nothing. Undefined if it ends empty. */
async function editTree(git: Git, tree: string | undefined, steps: Step[]): Promise<string | undefined> {
  const listing = tree ? (await git.bytes(['ls-tree', '-z', tree])).toString(BYTES).split('\0').slice(0, -1) : []
  const rows = new Map(listing.map(row => [row.slice(row.indexOf('\t') + 1), row.slice(0, row.indexOf('\t'))]))
  for (const name of new Set(steps.map(({names}) => names[0] ?? ''))) {
    const own = steps.filter(({names}) => names[0] === name).map(step => ({...step, names: step.names.slice(1)}))
    const leaf = own.findLast(({names}) => names.length === 0)
    const [, type, oid] = rows.get(name)?.split(' ') ?? []
    const folder = leaf ? undefined : await editTree(git, type === 'tree' ? oid : undefined, own)
    const row = leaf ? await leafOf(git, leaf.content, rows.get(name)) : folder && `040000 tree ${folder}`
    if (row) rows.set(name, row)
    else rows.delete(name)
  }
  const input = Buffer.from([...rows].map(([name, row]) => `${row}\t${name}\0`).join(''), BYTES)
  return rows.size > 0 ? git.text(['mktree', '-z', '--missing'], {input}) : undefined
}

/** `Repo.amend`, with plumbing alone. The copy keeps the message, the people and the dates, and no signature. */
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
  const steps = edits.map(({path, content}) => ({names: Buffer.from(path).toString(BYTES).split('/'), content}))
  const tree = (await editTree(git, valuesOf('tree')[0], steps)) ?? (await git.text(['mktree'], {input: ''}))
  const lines = [
    `tree ${tree}`,
    ...(parents ?? valuesOf('parent')).map(parent => `parent ${parent}`),
    ...headers.filter(line => /^(author|committer|encoding) /.test(line))
  ]
  const input = Buffer.from(lines.join('\n') + text.slice(end), BYTES)
  return {commit: await git.text(['hash-object', '-t', 'commit', '-w', '--stdin'], {input}), tree}
}
