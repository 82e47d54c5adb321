/**
 * Judges the stand-in's transcripts by GitHub's REST description. They must cover every route that the product names.
 * usage: tsx scripts/check-rest.ts DESCRIPTION TRANSCRIPTS
 */
import {createReadStream, readdirSync, readFileSync} from 'node:fs'
import {join} from 'node:path'
import {createInterface} from 'node:readline'
import type {Exchange} from '../sandbox/api/transcript.js'
import {Description} from './rest/description.js'
import {faultsOf, isFromProduct, isProbe} from './rest/judge.js'

/** A route as the product writes it: `'PUT /pulls/{pull_number}/merge'`, or for a setting, `this.get(schema, '/x')`. */
const ROUTE_IN_SOURCE = /'(GET|POST|PUT|PATCH|DELETE) (\/[^' ]*)'|this\.get\([^'\n]+, '(\/[^' ]*)'/g

const FAULTS_SHOWN = 50

function routesInSource(): string[] {
  const files = readdirSync('src', {recursive: true, encoding: 'utf8'}).filter(file => file.endsWith('.ts'))
  const matches = files.flatMap(file => [...readFileSync(join('src', file), 'utf8').matchAll(ROUTE_IN_SOURCE)])
  return matches.flatMap(([, method = 'GET', written, setting = '']) => {
    const path = (written ?? setting).replace('{+', '{').replace(/\/$/, '')
    if (path === '/graphql') return []
    return `${method} ${/^\/(rate_limit|apps\/)/.test(path) ? '' : '/repos/{owner}/{repo}'}${path}`
  })
}

async function* exchangesIn(folder: string): AsyncGenerator<Exchange> {
  for (const file of readdirSync(folder, {recursive: true, encoding: 'utf8'}).filter(name => name.endsWith('.jsonl')))
    for await (const line of createInterface(createReadStream(join(folder, file)))) yield JSON.parse(line) as Exchange
}

const [file, folder] = process.argv.slice(2)
if (!file || !folder) throw new Error('usage: tsx scripts/check-rest.ts DESCRIPTION TRANSCRIPTS')
const description = new Description(file)
/** For each of the product's routes, the statuses with which the stand-in answered it. */
const coverage = new Map(routesInSource().map(route => [route, new Set<string>()]))
const faults = new Set(
  [...coverage.keys()].flatMap(route => (description.operation(route) ? [] : `${route}: no such operation`))
)
const inSource = new Set(coverage.keys())
const counts = {requests: 0, probes: 0, replies: 0}

for await (const exchange of exchangesIn(folder)) {
  const {route, reply} = exchange
  for (const fault of faultsOf(description, exchange)) faults.add(fault)
  if (reply) counts.replies++
  if (!isFromProduct(exchange)) continue
  counts[isProbe(exchange) ? 'probes' : 'requests']++
  if (!reply || isProbe(exchange)) continue
  const isListed = reply.status === 304 || description.operation(route)?.replies.has(reply.status)
  coverage.set(route, (coverage.get(route) ?? new Set()).add(`${reply.status}${isListed ? '' : '*'}`))
}

console.log("The product's routes, and the statuses that it met (*: a refusal that the description does not list)")
for (const [route, statuses] of [...coverage].sort(([a], [b]) => a.localeCompare(b)))
  console.log(
    `  ${route.replace('/repos/{owner}/{repo}', '~').padEnd(62)} ${[...statuses].sort().join(' ') || 'NOT COVERED'}`
  )
const covered = [...coverage.values()].filter(statuses => statuses.size > 0).length
for (const [route, statuses] of coverage) {
  if (statuses.size === 0) faults.add(`${route}: not in the transcripts. Run ".ci/run test slow rest", or add a test.`)
  // Otherwise a new way of writing routes would hide the untested ones.
  if (!inSource.has(route)) faults.add(`${route}: requested, but ROUTE_IN_SOURCE does not find it in src.`)
}
if (counts.requests === 0) faults.add('The transcripts hold no request of the product.')
for (const fault of [...faults].sort().slice(0, FAULTS_SHOWN)) console.error(fault)
console.log(
  `${covered} of ${coverage.size} routes covered; ${counts.requests} requests, ${counts.probes} permission probes and ${counts.replies} replies judged; ${faults.size} faults`
)
if (faults.size > 0) process.exitCode = 1
