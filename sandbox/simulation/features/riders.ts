import {MINUTE} from '../agenda.js'
import type {Trial} from '../ci.js'
import {hasLanded} from '../moves.js'
import {LABEL, type Change} from '../people.js'
import {defaultPlan, gatePlan, type Plan} from '../plan.js'
import {Random} from '../random.js'
import {Site, type Feature} from '../site.js'

const BROKEN = 'lib/broken.txt'

function planOf(random: Random, rideMs: number): Plan {
  const on = {workflow_dispatch: null, pull_request: null, push: {branches: ['main']}}
  return {
    ...defaultPlan(),
    gates: [{...gatePlan('ci'), hasRecords: true, workflow: {on}}],
    method: random.pick(['merge', 'squash', 'rebase'] as const),
    verify: random.pick(['each', 'batch'] as const),
    policy: {'ride-behind-fixer': `${rideMs / MINUTE}m`}
  }
}

const ownTrial = ({ci}: Site, {pull}: Change): Trial | undefined =>
  ci.trials.findLast(({run}) => run.event === 'pull_request' && run.model.headSha === pull.headSha)
const hasEnded = (trial: Trial | undefined): boolean => trial?.run.status === 'completed'
const isRed = (trial: Trial | undefined): boolean => trial?.run.conclusion === 'failure'
const isPlainlyRed = (trial: Trial | undefined): boolean => isRed(trial) && trial?.isUnlucky === false

/** Has the fixer asked for once every own run has ended, and pushes to it until its own run passes. */
function sendFixer(site: Site, fixer: Change, asked: (atMs: number) => void): void {
  const {world, ci, people} = site
  world.every(MINUTE, () => {
    const own = ownTrial(site, fixer)
    if (
      fixer.wishes.length > 0 ||
      !ci.trials.every(trial => trial.run.event === 'workflow_dispatch' || hasEnded(trial))
    )
      return
    if (own?.run.conclusion !== 'success') return people.push(fixer, 'sound')
    people.ask(fixer, '/train add --fixes-base')
    asked(world.nowMs)
  })
}

/**
 * A red base, its fixer, a pull request that fails only with the base and one that fails by itself too. They have a
 * repository of their own, since its required check would hold every broken pull request of the other features.
 */
export const riders: Feature = {
  start({world}) {
    const random = new Random(`${world.seed} riders`)
    if (!random.chance(0.1)) return
    const rideMs = random.pick([2, 120, 120]) * MINUTE
    const site = new Site(world, planOf(random, rideMs), 'acme/red')
    const {repo, people, ci, controller, checker} = site
    repo.commit('main', {[BROKEN]: 'bug\n'}, {as: 'admin'})
    repo.protect('main', {requiredChecks: ['test']})
    const [rider, worse] = [people.open('sound'), people.open('bug')]
    const fixer = people.open('sound', {files: {[BROKEN]: 'repaired\n'}})
    let sinceMs = Infinity
    for (const change of [rider, worse]) people.ask(change)
    sendFixer(site, fixer, atMs => (sinceMs = atMs))
    world.upset(
      'fixer withdrawn',
      () => people.standing(fixer) && people.withdraw(fixer, pull => pull.comment('/train remove'))
    )

    let isJudged = false
    world.observers.push((_, {site: at, name, job}) => {
      // It lands as an App that may bypass the check, so that nothing but the train's own judgement stands in the way.
      if (at === site && name === 'land' && job.token) Object.assign(job.token, {kind: 'app', bypass: true})
      const isTested = ci.trials.some(
        ({run, commit}) => run.event === 'workflow_dispatch' && repo.file(worse.file, commit)
      )
      if (isTested && isRed(ownTrial(site, worse)))
        world.violate('rider-unexcused', `#${worse.pull.number} fails by itself`)
      if (isJudged || !(isJudged = hasLanded(site, rider)) || !isRed(ownTrial(site, rider))) return
      if (!hasLanded(site, fixer) || world.nowMs > sinceMs + rideMs + MINUTE)
        world.violate('rider-unexcused', `#${rider.pull.number} landed without its fixer, or too late`)
    })

    checker.debts.push(() => fixer.wishes.length === 0 && 'liveness: the fixer is yet to be asked for')
    world.every(3 * MINUTE, () => {
      const waiting = [fixer, rider, worse].filter(({pull}) => pull.state === 'open' && pull.labels.includes(LABEL))
      if (waiting.length > 0 || people.standing(fixer)) controller.wake()
      if (!world.isHealed || fixer.wishes.length === 0 || people.standing(fixer)) return
      // Runs that GitHub lists only after the fixer has landed excuse nobody.
      const isUnlisted = Object.keys(world.faults).some(kind => /^(stale run lists|new runs unseen)/.test(kind))
      const isComparable = isPlainlyRed(ownTrial(site, rider)) && isPlainlyRed(ci.trials[0])
      const isOwed = isComparable && hasLanded(site, fixer) && rideMs > 60 * MINUTE && !isUnlisted
      for (const change of isOwed ? [worse] : [rider, worse])
        if (people.standing(change)) people.withdraw(change, pull => pull.comment('/train remove'))
    })
  }
}
