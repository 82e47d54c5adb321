/** Pull requests that nobody asks for, and that meet the policy's `auto-add` now and then, or only seem to. */
import type {Json, Review} from '../../core/model.js'
import {SECOND} from '../agenda.js'
import {AUTO_LABEL, LABEL, type Change} from '../people.js'
import type {Feature, Site} from '../site.js'

const BOT = {as: 'updater[bot]'}
const RULES = [{approved: true}, {labels: [AUTO_LABEL]}, {authors: [BOT.as]}, {approved: true, labels: [AUTO_LABEL]}]

/** A bot's pull request, and what is really true of its head. Its wishes follow from that alone. */
class Candidate {
  private readonly change: Change
  private approval: Review | undefined
  private isLabelled = false
  private isBots = true
  private isStopped = false

  constructor(
    private readonly site: Site,
    private readonly rule: Json,
    private readonly root: string
  ) {
    this.change = site.people.open(site.world.random.pick(['sound', 'sound', 'sound', 'bug']), {...BOT, from: root})
    this.change.isSpared = true
    this.follow()
    this.checkAddedOnce()
  }

  act(kind: keyof Candidate['acts']): string | false {
    const {pull} = this.change
    if (pull.state !== 'open') return false
    this.acts[kind]()
    this.follow()
    this.site.controller.wake()
    return `#${pull.number}`
  }

  readonly acts = {
    'conditions met': () => {
      const {pull} = this.change
      this.approval ??= pull.review()
      if (this.isLabelled) return
      if (pull.labels.includes(AUTO_LABEL)) pull.unlabel(AUTO_LABEL)
      this.isLabelled = Boolean(pull.label(AUTO_LABEL))
    },
    'met without the right': () => {
      const {pull} = this.change
      pull.review('APPROVED', {as: 'stamp[bot]'})
      if (!pull.labels.includes(AUTO_LABEL)) pull.label(AUTO_LABEL, {as: 'triager'})
    },
    'pushed to': () => this.push(BOT, false),
    'pushed to by another': () => this.push({as: 'writer'}, false),
    rebased: () => this.push(BOT, true),
    'condition undone': () => {
      const {pull} = this.change
      if (this.approval) pull.dismiss(this.approval)
      if (pull.labels.includes(AUTO_LABEL)) pull.unlabel(AUTO_LABEL)
      ;[this.approval, this.isLabelled] = [undefined, false]
    },
    stopped: () => {
      const {pull} = this.change
      if (pull.labels.includes(LABEL) && this.site.world.random.chance(0.5)) pull.unlabel(LABEL)
      else pull.comment('/train remove')
      this.isStopped = true
    }
  } satisfies Record<string, () => unknown>

  /** A rebase leaves the diff as it was, so GitHub shows the old approval as one of the new head. */
  private push(by: {as: string}, isRebase: boolean): void {
    const {pull, file, heads} = this.change
    const text = isRebase ? (heads.get(pull.headSha) ?? '') : `sound ${heads.size}\n`
    const anew = isRebase && {from: this.root, force: true, message: `Rebase ${heads.size}`, dateMs: 0}
    heads.set(pull.commit({[file]: text}, {...by, ...anew}), text)
    this.change.pushedAt = this.site.world.moment()
    ;[this.approval, this.isLabelled, this.isBots, this.isStopped] = [undefined, false, by === BOT, false]
  }

  private follow(): void {
    const {rule, site} = this
    const {pull, wishes} = this.change
    const head = pull.headSha
    const holds =
      (!rule.approved || this.approval) && (!rule.labels || this.isLabelled) && (!rule.authors || this.isBots)
    const own = wishes.filter(wish => wish.head === head)
    if (!holds || this.isStopped) {
      for (const wish of own) wish.withdrawnAt ??= site.world.moment()
    } else if (own.every(({withdrawnAt, answer}) => withdrawnAt && !answer)) {
      // If the train has seen the conditions lapse, it has ended the request for good.
      wishes.push({id: undefined, request: `auto-${head}`, head, isOptional: own.length > 0})
      site.world.note(`#${pull.number} qualifies at ${head.slice(0, 7)}`)
    }
  }

  private checkAddedOnce(): void {
    const {world} = this.site
    const added = new Set<string>()
    world.observers.push(({route, path, body, status}, step) => {
      const isPosted =
        route.startsWith('POST') && path.endsWith(`/${this.change.pull.number}/comments`) && status === 201
      const head = /^<!-- merge-train \{"kind":"request","id":"auto-(\w+)"/.exec(String(body.body))?.[1]
      if (step.site !== this.site || !isPosted || !head) return
      if (added.has(head)) world.violate('added-again', head)
      if (!this.change.wishes.some(wish => wish.head === head) && !this.wasStopped(head))
        world.violate('added-unasked', head)
      added.add(head)
    })
  }

  /** The train may add such a head in a race with the stop, but must not land it. */
  private wasStopped(head: string): boolean {
    return this.isStopped && head === this.change.pull.headSha
  }
}

export const autoAdd: Feature = {
  plan(plan, world) {
    if (world.strikes('auto-add', 0.5)) plan.policy['auto-add'] = world.random.pick(RULES)
  },

  start(site) {
    const {world, plan, repo, controller} = site
    const {random, agenda} = world
    const rule = plan.policy['auto-add'] as Json | undefined
    if (!rule) return
    for (const slug of ['updater', 'stamp']) world.github.appToken(slug)
    const candidates = Array.from({length: random.between(1, 2)}, () => new Candidate(site, rule, repo.sha()))
    controller.wake()
    for (const candidate of candidates) {
      const kinds = Object.keys(candidate.acts) as (keyof Candidate['acts'])[]
      if (random.chance(0.7)) agenda.after(random.between(0, 60) * SECOND, () => candidate.act('conditions met'))
      for (const kind of kinds) {
        world.upset(`auto-add: ${kind}`, () => candidate.act(kind))
        if (random.chance(0.3)) world.sometime(() => world.strikes(`auto-add: ${kind}`) && candidate.act(kind))
      }
    }
  }
}
