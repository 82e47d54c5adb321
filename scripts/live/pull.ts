/** A pull request that a row has opened, and what the train has made of it. */
import {LABEL} from '../../src/github/names.js'
import {markerIn} from '../../src/github/pulls/marker.js'
import {explain} from '../../src/messages/reasons.js'
import {code} from '../../src/messages/text.js'
import type {ReasonCode} from '../../src/train/model.js'
import type {Client} from './client.js'

/** The waits that rows expect. A comment has only their wording, which is taken from where the train takes it. */
const WAITS: ReasonCode[] = ['checks-pending', 'review-required', 'push-refused', 'merge-delayed', 'frozen']

function waitIn(comment: string): ReasonCode | undefined {
  const openings = (wait: ReasonCode): string[] =>
    ['detail', 'workflow'].map(detail => explain({code: wait, detail, ids: ['0']}, code).why.split(/[`#]/)[0] ?? '')
  return WAITS.find(wait => openings(wait).some(opening => comment.includes(opening)))
}

export class Pull {
  constructor(
    private readonly api: Client,
    readonly number: number,
    readonly branch: string,
    readonly head: string
  ) {}

  async label(name = LABEL): Promise<void> {
    await this.api.send(`POST /issues/${this.number}/labels`, {labels: [name]})
  }

  async comment(body: string): Promise<void> {
    await this.api.send(`POST /issues/${this.number}/comments`, {body})
  }

  /** The train's comments of one kind, oldest first. Only a bot's count, since anyone can comment on a public repository. */
  async comments(kind: 'status' | 'outcome'): Promise<string[]> {
    const all = await this.api.list<{body: string; user: {type: string} | null}>(`GET /issues/${this.number}/comments`)
    return all.filter(({body, user}) => user?.type === 'Bot' && markerIn(body)?.kind === kind).map(({body}) => body)
  }

  /** `merged`, `left as REASON`, `waits as REASON` with the train's words, and so on. */
  readonly standing = async (): Promise<string> => {
    const {merged, state} = await this.api.send<{merged: boolean; state: string}>(`GET /pulls/${this.number}`)
    if (merged || state === 'closed') return merged ? 'merged' : 'closed'
    const outcome = markerIn((await this.comments('outcome')).at(-1) ?? '')
    if (outcome?.kind === 'outcome') return `left as ${outcome.reason}`
    const comment = (await this.comments('status')).at(-1)
    if (!comment) return 'open, with no word from the train'
    const wait = waitIn(comment)
    const [heading, why] = comment.replace(/^.*\n#* ?/, '').split('\n\n')
    return wait ? `waits as ${wait}: ${why}` : `open: ${heading}. ${why}`
  }
}
