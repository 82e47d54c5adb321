import {demand} from '../core/access.js'
import {SERVER_URL, type Hub} from '../core/hub.js'
import type {Account, Json, Label, Repo, Token} from '../core/model.js'
import {Refusal} from '../core/refusal.js'
import {nodeId} from '../core/shapes.js'

export interface Viewer {
  hub: Hub
  token: Token
  /** How much of `graphqlWorkMax` this request has used. */
  work?: number
}

/** Called for each costly field. Once a request has had its share they fail, and leave the reply partial. */
export function spendWork(viewer: Viewer): void {
  viewer.work = (viewer.work ?? 0) + 1
  if (viewer.work > viewer.hub.quirks.graphqlWorkMax)
    throw new Refusal(422, 'Resource limits for this query exceeded.', {type: 'RESOURCE_LIMITS_EXCEEDED'})
}

export interface Paging {
  first?: number | null
  last?: number | null
  after?: string | null
  before?: string | null
}

/** Arguments that would change the answer must be modelled, or be reported. */
export function onlyArguments(args: object, known: string[]): void {
  const paging = ['first', 'last', 'after', 'before']
  const unknown = Object.entries(args).find(
    ([name, value]) => value !== null && value !== false && ![...paging, ...known].includes(name)
  )
  if (unknown) throw new Error(`Unknown GraphQL argument ${unknown[0]}.`)
}

function cursorOf(key: string | number): string {
  return Buffer.from(`cursor:${key}`).toString('base64')
}

export function connection<T>(
  items: T[],
  paging: Paging,
  node: (item: T) => Json,
  keyOf: (item: T, index: number) => string | number = (_, index) => index
): Json {
  const size = paging.first ?? paging.last ?? undefined
  if (size !== undefined && (size > 100 || size < 0)) {
    throw new Refusal(422, `Requesting ${size} records on the connection exceeds the limit of 100 records.`, {
      type: 'EXCESSIVE_PAGINATION'
    })
  }
  if (typeof paging.first === 'number' && typeof paging.last === 'number') {
    throw new Refusal(422, 'Passing both `first` and `last` to paginate the connection is not supported.')
  }
  const edges = items.map((item, index) => ({item, cursor: cursorOf(keyOf(item, index))}))
  const position = (cursor: string): number => {
    const index = edges.findIndex(edge => edge.cursor === cursor)
    if (index < 0)
      throw new Refusal(422, `\`${cursor}\` does not appear to be a valid cursor.`, {type: 'INVALID_CURSOR_ARGUMENTS'})
    return index
  }
  let [start, end] = [
    paging.after ? position(paging.after) + 1 : 0,
    paging.before ? position(paging.before) : items.length
  ]
  if (typeof paging.first === 'number') end = Math.min(end, start + paging.first)
  if (typeof paging.last === 'number') start = Math.max(start, end - paging.last)
  const shown = (): typeof edges => {
    if (size !== undefined) return edges.slice(start, end)
    throw new Refusal(422, 'You must provide a `first` or `last` value to properly paginate the connection.', {
      type: 'MISSING_PAGINATION_BOUNDARIES'
    })
  }
  return {
    totalCount: items.length,
    nodes: () => shown().map(({item}) => node(item)),
    edges: () => shown().map(({item, cursor}) => ({cursor, node: node(item)})),
    pageInfo: () => ({
      hasPreviousPage: start > 0,
      hasNextPage: end < items.length,
      startCursor: shown()[0]?.cursor,
      endCursor: shown().at(-1)?.cursor
    })
  }
}

/** A field that needs read access to a scope. */
export function guarded<A>(
  viewer: Viewer,
  repo: Repo,
  scope: string,
  field: (args: A) => unknown
): (args: A) => unknown {
  return args => {
    demand(viewer.token, repo, scope, 'read')
    return field(args)
  }
}

/** Unlike REST, GraphQL names a bot without its suffix. */
export function actorNode(account: Account | undefined): Json | null {
  if (!account) return null
  const login = account.login.replace(/\[bot\]$/, '')
  return {
    __typename: account.type,
    id: nodeId('U', account.id),
    databaseId: account.id,
    login,
    url: `${SERVER_URL}/${login}`
  }
}

export function labelNode(label: Label): Json {
  return {...label, __typename: 'Label', id: nodeId('LA', label.id)}
}
