/** Spaces the polls of a waiting step: closely while GitHub answers "not modified", which is free, and else by the quota. */
import type {Api} from '../api/client.js'

/** The first pauses are short, since a run that cannot work fails at once. */
const FIRST_MS = 500
const GROWTH = 1.5
const FREE_MS = 4000
/** Polls that cost quota are this far apart on average, after a first few. */
const PAID = {everyMs: 15_000, burst: 4}
const QUOTA_LOW_MS = 60_000

export class PollPace {
  private rampMs = FIRST_MS
  private paidReplies = 0
  private nextPaidMs = 0

  constructor(private readonly api: Pick<Api, 'paidReplies' | 'nowMs' | 'quotaLowUntilMs'>) {}

  /** How long to pause after the poll that has just ended. */
  nextPauseMs(): number {
    const {api, rampMs} = this
    const nowMs = api.nowMs()
    if (api.paidReplies > this.paidReplies)
      this.nextPaidMs = Math.max(this.nextPaidMs, nowMs - PAID.burst * PAID.everyMs) + PAID.everyMs
    this.nextPaidMs = Math.min(this.nextPaidMs, nowMs + PAID.everyMs)
    this.paidReplies = api.paidReplies
    this.rampMs = Math.min(PAID.everyMs, rampMs * GROWTH)
    return api.quotaLowUntilMs() ? QUOTA_LOW_MS : Math.min(rampMs, Math.max(FREE_MS, this.nextPaidMs - nowMs))
  }
}
