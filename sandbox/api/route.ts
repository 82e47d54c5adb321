import type {ZodType} from 'zod'
import type {Level} from '../core/access.js'
import type {Hub} from '../core/hub.js'
import type {Json, Repo, Role, Token} from '../core/model.js'
import {Refusal} from '../core/refusal.js'
import type {Reply} from './traffic.js'

export interface Call {
  hub: Hub
  repo: Repo
  token: Token
  url: URL
  accept: string
  body: Json
  /** A parameter of the path. */
  param: (name: string) => string
  query: Record<string, string | undefined>
}

/** The scopes of which the token needs one, and the role that a person needs in order to write. */
export interface Need {
  scopes: string[]
  level: Level
  role?: Role
}

export interface Route {
  name: string
  pattern: RegExp
  need: Need
  handle: (call: Call) => Reply
}

/** `path` follows `/repos/{owner}/{repo}`. A parameter that ends in `*` may hold slashes. */
export function route(spec: string, scopes: string | string[], handle: Route['handle'], role?: Role): Route {
  const [method = '', path = ''] = spec.split(' ')
  const name = `${method} /repos/{owner}/{repo}${path}`
  const source = name.replace(/\{(\w+)(\*?)\}/g, (_, param: string, many: string) => {
    if (many) return `(?<${param}>.*)`
    return `(?<${param}>${/(_number|(?<!workflow)_id)$/.test(param) ? '\\d+' : '[^/]+'})`
  })
  const need: Need = {scopes: [scopes].flat(), level: method === 'GET' ? 'read' : 'write', role}
  return {name: name.replace('*', ''), pattern: new RegExp(`^${source}$`), need, handle}
}

export function ok(body: unknown, status = 200): Reply {
  return {status, body}
}

export function payload<T>(call: Call, schema: ZodType<T>): T {
  const result = schema.safeParse(call.body)
  if (result.success) return result.data
  const reasons = result.error.issues.map(issue => `For 'properties/${issue.path.join('/')}', ${issue.message}.`)
  throw new Refusal(422, `Invalid request.\n\n${reasons.join('\n')}`)
}

function pageSize(call: Call): number {
  return Math.min(100, Math.max(0, Math.floor(Number(call.query.per_page))) || 30)
}

function link(call: Call, relation: string, param: string, value: number): string {
  const url = new URL(call.url.pathname + call.url.search, call.hub.url)
  url.searchParams.set(param, String(value))
  return `<${url.href}>; rel="${relation}"`
}

/** One page of a list. With a `key`, it comes in an object beside `total_count`. */
export function page<T>(call: Call, items: T[], shape: (item: T) => unknown, key?: string): Reply {
  const size = pageSize(call)
  const number = Math.max(1, Math.floor(Number(call.query.page)) || 1)
  const last = Math.ceil(items.length / size)
  const shown = items.slice((number - 1) * size, number * size).map(shape)
  const related = [
    ...(number > 1 ? [link(call, 'prev', 'page', number - 1), link(call, 'first', 'page', 1)] : []),
    ...(number < last ? [link(call, 'next', 'page', number + 1), link(call, 'last', 'page', last)] : [])
  ]
  const headers = related.length > 0 ? {link: related.join(', ')} : undefined
  return {status: 200, headers, body: key ? {total_count: items.length, [key]: shown} : shown}
}

/** One page of a list that knows only `after` cursors, and ignores `page`. */
export function cursorPage<T extends {id: number}>(call: Call, items: T[], shape: (item: T) => unknown): Reply {
  const start = items.findIndex(item => String(item.id) === call.query.after) + 1
  const shown = items.slice(start, start + pageSize(call))
  const last = shown.at(-1)
  const headers = last && last !== items.at(-1) ? {link: link(call, 'next', 'after', last.id)} : undefined
  return {status: 200, headers, body: shown.map(shape)}
}

/** Ties keep the order of creation. */
export function ordered<T>(items: T[], key: (item: T) => number, direction: string): T[] {
  const ascending = items.toSorted((a, b) => key(a) - key(b))
  return direction.toLowerCase() === 'desc' ? ascending.reverse() : ascending
}

export function since(call: Call, ms: number): boolean {
  return call.query.since === undefined || ms >= Date.parse(call.query.since)
}
