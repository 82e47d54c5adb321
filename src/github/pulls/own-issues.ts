/**
 * Finds the open freeze and dashboard issues. A list that is filtered by label lags behind writes, so it is only one of
 * three sources. The others are the issues that were updated last, and those that the train knows by number.
 */
import type {Api} from '../api/client.js'
import {DASHBOARD_LABEL, FREEZE_LABEL} from '../names.js'
import type {Cache} from '../store/cache.js'
import {extendIssues, type LastIssues} from './last-updated.js'
import {issuesQuery, issuesSchema, type Issue, type LabelledIssue} from './queries.js'

export const ISSUE_LABELS = {freezes: FREEZE_LABEL, dashboards: DASHBOARD_LABEL}

export type IssueKind = keyof typeof ISSUE_LABELS

export class OwnIssues {
  /** As this step has written them. */
  private readonly written = {freezes: new Map<number, Issue>(), dashboards: new Map<number, Issue>()}
  private readonly extended = new WeakMap<LastIssues, LastIssues>()

  constructor(
    private readonly api: Api,
    private readonly cache: Cache
  ) {}

  /** Notes an issue that this step has opened or closed. Returns `open` as it is after that. */
  note(kind: IssueKind, issue: Issue, open: readonly Issue[]): Issue[] {
    this.written[kind].set(issue.number, issue)
    return this.remember(kind, open)
  }

  async findOpen(kind: IssueKind, listed: readonly Issue[], few: LastIssues): Promise<Issue[]> {
    const newest = this.extended.get(few) ?? (await extendIssues(this.api, few))
    this.extended.set(few, newest)
    const shown = new Set([...listed, ...newest, ...this.written[kind].values()].map(({number}) => number))
    const unlisted = await this.fetch((this.cache.issues?.[kind] ?? []).filter(number => !shown.has(number)))
    const labelled = [...newest, ...unlisted].filter(({labels}) =>
      labels.some(({name}) => name.toLowerCase() === ISSUE_LABELS[kind])
    )
    return this.remember(kind, [...listed, ...labelled])
  }

  private remember(kind: IssueKind, found: readonly Issue[]): Issue[] {
    const latest = new Map([...found, ...this.written[kind].values()].map(each => [each.number, each]))
    const open = [...latest.values()].filter(({state}) => state === 'OPEN').sort((a, b) => a.number - b.number)
    this.cache.issues = {...this.cache.issues, [kind]: open.map(({number}) => number)}
    return open
  }

  private async fetch(numbers: readonly number[]): Promise<LabelledIssue[]> {
    if (numbers.length === 0) return []
    const variables = Object.fromEntries(numbers.map((number, index) => [`i${index}`, number]))
    const {repository} = await this.api.query(issuesQuery(numbers.length), variables, issuesSchema)
    return Object.values(repository).filter(issue => issue !== null)
  }
}
