/** In a share of the seeds the gates go by checks: those of another CI on a branch, or those of workflows on a draft. */
import type {PullHandle} from '../../handles/issue.js'
import {SECOND} from '../agenda.js'
import {CANARY, EXTRA} from '../ci.js'
import {isTrain, trainComments} from '../logins.js'
import {LABEL} from '../people.js'
import type {GatePlan} from '../plan.js'
import {Random} from '../random.js'
import type {Feature, Site} from '../site.js'

function moveToBranch(gate: GatePlan, random: Random): void {
  gate.via = 'branch'
  gate.hasRecords = false
  gate.jobs = gate.jobs.filter(job => job !== EXTRA)
  gate.workflow = {}
  // A status names no step, so nothing shows a control that skipped the tests. Such a CI is outside the promises.
  gate.selects = undefined
  const named = gate.jobs.map(job => `${gate.name}/${job}`)
  const checks = random.chance(0.5) ? named : `${gate.name}/*`
  Object.assign(gate.policy, {checks, artifacts: undefined, 'may-fail': `${gate.name}/${CANARY}`})
}

function moveToDraft(gate: GatePlan, isAlone: boolean, random: Random): void {
  gate.via = 'pull-request'
  gate.workflow = {on: {pull_request: random.chance(0.5) ? {branches: ['main']} : null}}
  // A draft into the base can show a control only the list of its files, and not a last commit.
  if (gate.selects) gate.selects.since = 'base-sha'
  Object.assign(gate.policy, {
    checks: isAlone && random.chance(0.5) ? gate.jobs : `${gate.name}.yml`,
    via: 'pull-request'
  })
}

function meddleWithDrafts({world, repo, ci, checker, controller}: Site): void {
  const {random} = world
  const drafts = (): PullHandle[] => repo.pulls().filter(({model}) => isTrain(model.author.login))
  const upset = (kind: string, act: (draft: PullHandle) => unknown): void =>
    world.upset(kind, () => {
      const draft = random.pick(drafts().filter(({state}) => state === 'open'))
      if (!draft) return undefined
      act(draft)
      controller.wake()
      return draft.head
    })
  // Its jobs can no longer check out the test merge, so whatever they say proves nothing.
  upset('draft closed', draft => {
    draft.close()
    for (const run of repo.runs({branch: draft.head, status: 'active'})) ci.disown(run)
  })
  upset('draft asked for', draft => {
    draft.setDraft(false)
    draft.label(LABEL)
  })
  let pushes = 0
  world.observers.push(({body}, step) => {
    const refs = (body.updates ?? []) as {ref: string; after?: string}[]
    const isStart = step.site.repo === repo && refs.some(({ref, after}) => after && ref.includes('/train-prefix/'))
    if (!isStart || !world.strikes('base moves under a draft and back', 0.3)) return
    const file = `lib/passing-${++pushes}.txt`
    repo.commit('main', {[file]: 'sound\n'}, {as: 'admin'})
    world.agenda.after(3 * SECOND, () => repo.commit('main', {[file]: null}, {as: 'admin'}))
  })
  checker.debts.push(() => {
    const admitted = drafts().find(draft => draft.state === 'merged' || trainComments(draft).length > 0)
    return admitted && `draft-admitted: #${admitted.number}`
  })
  checker.debts.push(() => drafts().some(({state}) => state === 'open') && 'draft-left: a draft is still open')
}

export const checks: Feature = {
  plan(plan, {seed, mode}) {
    const random = new Random(`${seed} checks`)
    const kind = mode.gates ?? random.pick(['workflow', 'workflow', 'workflow', 'workflow', 'branch', 'draft'] as const)
    if (kind === 'workflow') return
    plan.hasApp = kind === 'draft'
    for (const gate of plan.gates) {
      Object.assign(gate.policy, {workflow: undefined, 'reuse-pr-run': undefined})
      if (kind === 'branch') moveToBranch(gate, random)
      else moveToDraft(gate, plan.gates.length === 1, random)
    }
  },

  start(site) {
    if (site.plan.hasApp) meddleWithDrafts(site)
  }
}
