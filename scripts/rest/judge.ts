/** Lists where a recorded REST exchange departs from GitHub's description of its API. */
import type {Exchange} from '../../sandbox/api/transcript.js'
import {API_VERSION} from '../../src/github/api/client.js'
import type {Description, Operation, Schema} from './description.js'

const REPO = '/repos/{owner}/{repo}'
const BASIC_ERROR: Schema = {$ref: 'github#/components/schemas/basic-error'}

/** The writes by which the product learns its permissions. They are well formed, and must never take effect. */
const PROBES: Record<string, ((exchange: Exchange) => boolean) | undefined> = {
  [`POST ${REPO}/actions/workflows/{workflow_id}/dispatches`]: ({body}) => String(body.ref).includes('..'),
  [`POST ${REPO}/statuses/{sha}`]: ({path}) => /\/0{40}$/.test(path),
  [`POST ${REPO}/issues`]: ({body}) => body.title === '',
  [`POST ${REPO}/issues/{issue_number}/comments`]: ({body}) => body.body === ''
}

export function isFromProduct({agent}: Exchange): boolean {
  return agent?.startsWith('merge-train') ?? false
}

export function isProbe(exchange: Exchange): boolean {
  return isFromProduct(exchange) && (PROBES[exchange.route]?.(exchange) ?? false)
}

function pathParameters({route, path}: Exchange): Record<string, string> {
  const pattern = route.replace(/^\w+ /, '').replace(/\{(\w+)\}/g, '(?<$1>.*?)')
  const {groups = {}} = new RegExp(`^${pattern}$`).exec(path) ?? {}
  return Object.fromEntries(Object.entries(groups).map(([name, text]) => [name, decodeURIComponent(text)]))
}

/** An address holds only text, which may stand for a number or a truth value. */
function readings(text: string): unknown[] {
  if (/^-?\d+$/.test(text)) return [text, Number(text)]
  return ['true', 'false'].includes(text) ? [text, text === 'true'] : [text]
}

function parameterFaults(description: Description, {parameters}: Operation, exchange: Exchange): string[] {
  return Object.entries({path: pathParameters(exchange), query: exchange.query}).flatMap(([place, given]) => {
    const known = parameters.filter(parameter => parameter.in === place)
    const missing = known.filter(({name, required}) => required && !(name in given))
    const wrong = Object.entries(given).flatMap(([name, text]) => {
      const schema = known.find(parameter => parameter.name === name)?.schema
      if (!schema) return [`${place} parameter ${name} is not described`]
      const isValid = readings(text).some(value => description.violations(schema, value).length === 0)
      return isValid ? [] : [`${place} parameter ${name} may not be "${text}"`]
    })
    return [...missing.map(({name}) => `${place} parameter ${name} is missing`), ...wrong]
  })
}

function bodyFaults(description: Description, schema: Schema | undefined, body: unknown): string[] {
  if (!schema) return Object.keys(body ?? {}).length > 0 ? ['has a body, and none is described'] : []
  return [...description.violations(schema, body), ...description.undescribed([schema], body)]
}

function requestFaults(description: Description, operation: Operation, exchange: Exchange): string[] {
  const hasBody = operation.isBodyRequired || Object.keys(exchange.body).length > 0
  return [
    ...(exchange.apiVersion === API_VERSION ? [] : ['does not pin the API version']),
    ...parameterFaults(description, operation, exchange),
    ...(hasBody ? bodyFaults(description, operation.body, exchange.body) : [])
  ]
}

function replyFaults(description: Description, {replies}: Operation, {status, isJson, body}: Reply): string[] {
  // The description lists only some of an operation's refusals, and the others have the common shape of an error.
  if (status >= 400) return description.violations(replies.get(status) ?? BASIC_ERROR, body)
  // Any GET may be conditional.
  if (status === 304) return bodyFaults(description, undefined, body)
  if (!replies.has(status)) return ['is not a described status']
  return isJson ? bodyFaults(description, replies.get(status), body) : []
}

type Reply = NonNullable<Exchange['reply']>

/** Tests send bad requests on purpose, so only the product's are judged. Every reply is. */
export function faultsOf(description: Description, exchange: Exchange): string[] {
  const {route, reply} = exchange
  const operation = description.operation(route)
  // 501 is the stand-in saying that it has no such route.
  if (!operation) return reply?.status === 501 && !isFromProduct(exchange) ? [] : [`${route}: no such operation`]
  const ofRequest = isFromProduct(exchange) ? requestFaults(description, operation, exchange) : []
  const ofReply = reply ? replyFaults(description, operation, reply) : []
  if (reply && reply.status < 400 && isProbe(exchange)) ofReply.push('accepts a permission probe')
  return [
    ...ofRequest.map(fault => `${route}: request ${fault}`),
    ...ofReply.map(fault => `${route}: reply ${reply?.status} ${fault}`)
  ]
}
