/** Tells a chat channel of ejections, red bases and freezes. */
import {describeEvent} from '../../messages/events.js'
import type {TrainEvent} from '../../state/schema.js'
import type {Session} from '../session.js'

const TIMEOUT_MS = 10_000
const ANNOUNCED: TrainEvent['type'][] = ['ejected', 'base-red', 'frozen']

/** Slack reads `<…>` as a link or a mention, and its clones read `@name` as one. */
const escaped = (text: string): string =>
  text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;').replaceAll('@', '@\u200B')

/** Tells a Slack-compatible webhook. Its failure never stops the train, and its address, a secret, is never shown. */
export async function announce({api, log, base, webhookUrl}: Session, events: readonly TrainEvent[]): Promise<void> {
  const lines = events
    .filter(({type}) => ANNOUNCED.includes(type))
    .map(event => [describeEvent(event), event.url ?? []].flat().join(' '))
  if (!webhookUrl || lines.length === 0) return
  const text = escaped([`merge-train, ${api.owner}/${api.repo}, ${base}:`, ...lines].join('\n'))
  const request = {
    method: 'POST',
    headers: {'content-type': 'application/json'},
    body: JSON.stringify({text, mrkdwn: false})
  }
  const response = await api
    .fetch(webhookUrl, {...request, redirect: 'error', signal: AbortSignal.timeout(TIMEOUT_MS)})
    .catch(() => undefined)
  await response?.body?.cancel()
  if (!response?.ok)
    log.warn(`The webhook ${response ? `answered ${response.status}` : 'could not be reached'}. Check "webhook-url".`)
}
