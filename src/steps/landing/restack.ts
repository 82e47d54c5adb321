/** Moves a pull request's head when the host's own merge of it would not make the tree that was tested. */
import {pinCommands, restackCommands, type PinEdit} from '../../messages/annotations.js'
import {shortSha} from '../../messages/text.js'
import type {Moved} from '../../ports.js'
import {openText} from '../../text/edit.js'
import {ownValues, positionsAmongCommits} from '../../train/edits/fields.js'
import type {Entry, Prefix, Reason} from '../../train/model.js'
import {buildEntry} from '../prefixes/builder.js'
import {CommitEditor} from '../prefixes/commit-editor.js'
import {pinsOf, resolvePin} from '../prefixes/pins.js'
import {FOR_EVER, type Tick} from '../tick.js'

/**
 * Builds a head that the host will merge into `from` as the tested tree. It adds one commit to the old head, so the
 * author can pull it. Only the rebase method needs new commits, since the host replays each one.
 */
async function buildHead(tick: Tick, entry: Entry, from: string, tree: string): Promise<string | undefined> {
  const {repo, host} = tick.ports
  const isRebase = tick.policy.mergeMethod === 'rebase'
  const message = pinsOf(tick, entry).length > 0 ? 'Pin the merged upstream' : `Restack onto ${host.base}`
  const built = await buildEntry(tick, from, isRebase ? entry : {...entry, message}, isRebase ? 'rebase' : 'merge')
  if ('code' in built || built.tree !== tree) return undefined
  if (isRebase) return built.commit
  const containsBase = (await repo.graph(entry.head, [from])).size === 0
  return (await repo.amend(built.commit, [], containsBase ? [entry.head] : [entry.head, from])).commit
}

/** The hold for a head that the train may not push, with the commands by which a person can. */
async function explainByHand(tick: Tick, entry: Entry, from: string, detail: string): Promise<Reason> {
  const {repo, host} = tick.ports
  const head = new CommitEditor(repo, entry.head)
  const edits: PinEdit[] = []
  for (const pin of pinsOf(tick, entry)) {
    const value = await resolvePin(tick, pin, from)
    for (const field of pin.fields) {
      const isSet = ownValues(await head.values(field), field)?.every(each => each === value)
      if (value === undefined || isSet) continue
      const bytes = field.pattern === undefined ? undefined : await head.bytes(field.path)
      edits.push({field, value, positions: bytes ? positionsAmongCommits(openText(bytes).text, field) : []})
    }
  }
  if (edits.length === 0) return {code: 'needs-restack', detail, commands: restackCommands(entry, host.base)}
  const files = [...new Set(edits.map(({field}) => field.path))]
  return {code: 'needs-pin', detail, files, commands: pinCommands(entry, edits)}
}

async function moveHead(tick: Tick, entry: Entry, to: string): Promise<Moved | undefined> {
  const {stacks} = tick.ports
  const detail = await stacks?.pushBlocker(entry)
  if (detail !== undefined) return {kind: 'refused', detail}
  return stacks?.moveHead(entry, to, pinsOf(tick, entry).length > 0 ? 'pin' : 'restack')
}

/**
 * For an entry that the host's own merge into `from` would not land as tested: after a squashed parent, or with a pin to
 * set. It is held either way, and a new head ends the hold. That head has the tested tree, so it costs no run.
 */
export async function restack(tick: Tick, {entries, tree}: Prefix, from: string): Promise<void> {
  const entry = entries.at(-1) as Entry
  const to = await buildHead(tick, entry, from, tree)

  const moved = to === undefined || to === entry.head ? undefined : await moveHead(tick, entry, to)
  if (!moved) tick.hold(entry.id, {code: 'merge-delayed', detail: 'No head could be made that merges as tested.'})
  else if (moved.kind === 'moved') tick.hold(entry.id, {code: 'head-moving', detail: shortSha(to ?? '')})
  else if (moved.kind === 'delayed') tick.hold(entry.id, {code: 'merge-delayed', detail: moved.detail})
  else tick.hold(entry.id, await explainByHand(tick, entry, from, moved.detail), FOR_EVER)
}

/** In the middle of a span there is no base yet to restack onto, so the entries ahead land by themselves first. */
export function restackLater(tick: Tick, entry: Entry, ahead: readonly Entry[]): void {
  tick.hold(entry.id, {code: 'restack-waiting', ids: ahead.map(({id}) => id)}, FOR_EVER)
}
