import {spawn} from 'node:child_process'
import {once} from 'node:events'
import {buffer, text} from 'node:stream/consumers'
import {gunzipSync} from 'node:zlib'
import {credentialOf} from '../api/api.js'
import type {Incoming, Reply, Traffic} from '../api/traffic.js'
import {can, canSee} from '../core/access.js'
import {ZERO_SHA} from '../core/git.js'
import type {Hub} from '../core/hub.js'
import type {Repo, Token} from '../core/model.js'
import {gitPush, type RefUpdate} from '../core/push.js'
import {Refusal} from '../core/refusal.js'
import {BareRepository, gitEnv} from './bare.js'

export const GIT_PATH = /^\/([^/]+\/[^/]+?)(?:\.git)?\/(info\/refs|git-upload-pack|git-receive-pack)$/
const CAPABILITIES = 'report-status delete-refs side-band-64k quiet atomic ofs-delta object-format=sha1'
const FLUSH = Buffer.from('0000')

interface Push {
  updates: RefUpdate[]
  capabilities: string[]
  pack: Buffer
}

function packet(content: string | Buffer): Buffer {
  return Buffer.concat([
    Buffer.from((Buffer.byteLength(content) + 4).toString(16).padStart(4, '0')),
    Buffer.from(content)
  ])
}

function sideband(band: 1 | 2, content: Buffer): Buffer[] {
  const size = 65_000
  return Array.from({length: Math.ceil(content.length / size)}, (_, index) => {
    return packet(Buffer.concat([Buffer.of(band), content.subarray(index * size, (index + 1) * size)]))
  })
}

function parsePush({body, headers}: Incoming): Push {
  const bytes = headers['content-encoding'] === 'gzip' ? gunzipSync(body) : body
  const updates: RefUpdate[] = []
  const capabilities: string[] = []
  let at = 0
  for (let length; (length = parseInt(bytes.toString('latin1', at, at + 4), 16)) > 0; at += length) {
    const [command = '', offered = ''] = bytes
      .toString('utf8', at + 4, at + length)
      .trimEnd()
      .split('\0')
    const [expected, after, ref] = command.split(' ')
    capabilities.push(...offered.split(' '))
    // Whether a push is forced is the client's business: the server sees only the old value and the new.
    if (ref) updates.push({ref, expected, after: after === ZERO_SHA ? undefined : after, force: true})
  }
  return {updates, capabilities, pack: bytes.subarray(at + 4)}
}

function gitReply(type: string, parts: Buffer[]): Reply {
  return {
    status: 200,
    headers: {'content-type': `application/x-git-receive-pack-${type}`, 'cache-control': 'no-cache'},
    body: Buffer.concat(parts)
  }
}

function advertise(repo: Repo): Reply {
  const lines = [...repo.git.refs()]
    .filter(([ref]) => !ref.startsWith('refs/pull/'))
    .map(([ref, sha]) => `${sha} ${ref}`)
  const [first = `${ZERO_SHA} capabilities^{}`, ...rest] = lines
  const refs = [`${first}\0${CAPABILITIES}`, ...rest].map(line => packet(`${line}\n`))
  return gitReply('advertisement', [packet('# service=git-receive-pack\n'), FLUSH, ...refs, FLUSH])
}

/** Answered here and not by git, so that the rules judge a push and move its refs in one step. */
function receive(repo: Repo, git: BareRepository, token: Token, {updates, capabilities, pack}: Push): Reply {
  if (updates.length === 0) return gitReply('result', [])
  const broken = git.unpack(pack)
  const results = broken
    ? updates.map(() => ({reason: 'unpacker error', remote: [broken]}))
    : gitPush(repo, token, updates, capabilities.includes('atomic'))
  const verdicts = updates.map(({ref}, index) => (results[index] ? `ng ${ref} ${results[index].reason}` : `ok ${ref}`))
  const report = Buffer.concat([
    ...[broken ? 'unpack failed' : 'unpack ok', ...verdicts].map(line => packet(`${line}\n`)),
    FLUSH
  ])
  if (!capabilities.includes('side-band-64k')) return gitReply('result', [report])
  const remarks = results.flatMap(result => result?.remote ?? []).map(line => `${line}\n`)
  return gitReply('result', [...sideband(2, Buffer.from(remarks.join(''))), ...sideband(1, report), FLUSH])
}

async function backend(git: BareRepository, endpoint: string, {method, url, headers, body}: Incoming): Promise<Reply> {
  const env = {
    ...gitEnv(),
    GIT_PROJECT_ROOT: git.dir,
    GIT_HTTP_EXPORT_ALL: '1',
    GIT_PROTOCOL: headers['git-protocol'] ?? '',
    PATH_INFO: `/${endpoint}`,
    REQUEST_METHOD: method,
    QUERY_STRING: url.search.slice(1),
    CONTENT_TYPE: headers['content-type'] ?? '',
    CONTENT_LENGTH: String(body.length),
    HTTP_CONTENT_ENCODING: headers['content-encoding'] ?? ''
  }
  const child = spawn('git', ['http-backend'], {env})
  // Git may exit without reading its input; its output says why.
  child.stdin.on('error', () => undefined).end(body)
  const [output, complaint] = await Promise.all([buffer(child.stdout), text(child.stderr), once(child, 'close')])
  const split = output.indexOf('\r\n\r\n')
  if (split < 0) throw new Error(`git http-backend failed: ${complaint}`)
  const fields = output
    .toString('latin1', 0, split)
    .split('\r\n')
    .map(line => line.split(': '))
  const {status = '200', ...rest} = Object.fromEntries(
    fields.map(([name = '', value = '']) => [name.toLowerCase(), value])
  )
  return {status: parseInt(status), headers: rest, body: output.subarray(split + 4)}
}

export function serveGit(hub: Hub, traffic: Traffic, incoming: Incoming): Promise<Reply> {
  const [, fullName = '', endpoint = ''] = GIT_PATH.exec(incoming.url.pathname) ?? []
  const pushing = (incoming.url.searchParams.get('service') ?? endpoint) === 'git-receive-pack'
  const sent = endpoint === 'git-receive-pack' ? parsePush(incoming) : undefined
  const write = sent !== undefined && sent.updates.length > 0
  const route = (write && 'git push') || (endpoint === 'git-upload-pack' ? 'git fetch' : 'git refs')
  const body = sent ? {updates: sent.updates, atomic: sent.capabilities.includes('atomic')} : {}
  const credential = credentialOf(incoming)
  const token = hub.tokens.get(credential ?? '')
  return traffic.pass(incoming, {kind: 'git', route, write, body, token}, () => {
    const repo = hub.findRepo(fullName)
    if (credential === undefined ? pushing || !repo || repo.settings.private : !token?.alive) {
      return {
        status: 401,
        headers: {'www-authenticate': 'Basic realm="GitHub"', 'content-type': 'text/plain'},
        body: Buffer.from('Invalid username or token.')
      }
    }
    if (!repo || !canSee(token, repo) || !(repo.git instanceof BareRepository))
      throw new Refusal(404, 'Repository not found.')
    if (!can(token, repo, 'contents', pushing ? 'write' : 'read'))
      throw new Refusal(403, 'Write access to repository not granted.')
    if (!pushing || !token) return backend(repo.git, endpoint, incoming)
    return sent ? receive(repo, repo.git, token, sent) : advertise(repo)
  })
}
