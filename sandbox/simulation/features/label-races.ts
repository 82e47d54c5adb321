/** Labels that come and go faster than GitHub shows them, in a repository where much else is going on. */
import {editIssue} from '../../core/issues.js'
import type {Attempt} from '../../core/model.js'
import {SECOND} from '../agenda.js'
import {isTrain} from '../logins.js'
import {LABEL, type Change, type Wish} from '../people.js'
import type {Feature, Site} from '../site.js'
import {RELEASE} from './bases.js'

/** No tick may go to rest over a request that was made before it began, whatever GitHub's lists show. */
function checkNothingIsOverlooked(site: Site, isHidden: (wish: Wish) => boolean): void {
  const {world, people, controller} = site
  const before = new WeakMap<Attempt, Wish[]>()
  controller.beforeTick.push(({run}) =>
    before.set(
      run.latest,
      people.changes.flatMap(change => people.standing(change) ?? [])
    )
  )
  controller.listeners.push(({name, job}, {outputs, log}) => {
    const isAtRest = name === 'land' && outputs.status === 'idle' && outputs['next-tick'] === 'false'
    // Then `land` reports on a train that this tick has not looked at.
    if (outputs.status === 'busy' || (name !== 'build-train' && log.includes('state is gone')))
      before.delete(job.run.latest)
    // A step that puts commands off for want of quota says so, and leaves them to a later tick.
    if (log.includes('some commands wait until it is renewed')) before.delete(job.run.latest)
    // A step that is run twice has dispatched the next tick the first time.
    const wishes = name === 'land' ? (before.get(job.run.latest) ?? []) : []
    if (name === 'land') before.delete(job.run.latest)
    if (!isAtRest || log.includes('::warning::')) return
    for (const change of people.changes) {
      const wish = people.standing(change)
      if (wish && wishes.includes(wish) && !isHidden(wish) && !site.checker.landings.landed.has(wish.head))
        world.violate('request-overlooked', `#${change.pull.number}`)
    }
  })
}

/** After each label or issue of the train's, so much else is updated that no list of the latest shows it. */
function crowd(site: Site): (wish: Wish) => boolean {
  const {world, repo, people} = site
  const {hub, quirks} = world.github
  const {personStepMs} = quirks
  quirks.personStepMs = 0
  const others = [
    ...Array.from({length: 20}, (_, index) =>
      repo.openPull({head: `other-${index}`, files: {'other.md': `${index}\n`}})
    ),
    ...Array.from({length: 10}, () => repo.openIssue('Something else'))
  ]
  quirks.personStepMs = personStepMs
  // A label that nothing but a lagging list shows is found by a later tick.
  const buried = new Set<Wish>()
  world.observers.push(({route, status}, step) => {
    if (step.site !== site || !/^POST .*\/(labels|issues)$/.test(route) || status >= 300) return
    world.agenda.after(SECOND, () => {
      for (const {model} of others) editIssue(model, hub.person('writer'), {title: `Edit ${world.moment()}`})
      for (const {pull, wishes} of people.changes)
        for (const wish of wishes) if (pull.model.events.some(({id}) => id === wish.id)) buried.add(wish)
    })
  })
  return wish => buried.has(wish)
}

/** A writer repeats a request by comment and then takes the label off. The train must not put it back for that comment. */
function askAndUnlabel(site: Site, change: Change): string {
  const {world, people} = site
  people.ask(change)
  const wish = change.wishes.at(-1)
  const name = people.withdraw(change, pull => pull.unlabel(LABEL))
  world.observers.push(({route, path, status}, step) => {
    const isLabelled = route.startsWith('POST') && path.endsWith(`/${change.pull.number}/labels`) && status === 200
    if (step.site === site && isLabelled && wish === change.wishes.at(-1)) world.violate('label-put-back', name)
  })
  return name
}

/** Whether the label has been on for so long that its event shows, and no request by comment has led to it. */
function isLongLabelled({world}: Site, {pull, wishes}: Change): boolean {
  const last = pull.model.events.at(-1)
  const isOld = last?.event === 'labeled' && world.nowMs - last.writtenAtMs > world.github.quirks.labelEventLagMs
  return isOld && last.id === wishes.at(-1)?.id && wishes.length === 1
}

export const labelRaces: Feature = {
  start(site) {
    const {world, repo, plan, people, checker} = site
    // Twenty more pull requests would each get runs, which take most of a seed's time.
    const hasPullRuns = plan.gates.some(({workflow}) => 'pull_request' in Object(workflow.on))
    checkNothingIsOverlooked(
      site,
      !hasPullRuns && world.strikes('much else is updated', 0.3) ? crowd(site) : () => false
    )
    // Every label here has its event, however late that shows.
    world.observers.push(({path, body}, step) => {
      if (step.site === site && String(body.body).includes('"reason":"no-request"'))
        world.violate('label-disowned', path)
    })
    world.upset('asked again and unlabelled', () => {
      const change = people.target()
      return change && isLongLabelled(site, change) && askAndUnlabel(site, change)
    })
    world.upset('pushed to and labelled anew', () => {
      const change = people.target()
      if (!change?.pull.labels.includes(LABEL) || change.pull.statuses()[LABEL]?.state !== 'pending') return undefined
      people.push(change, 'sound')
      const name = people.withdraw(change, pull => pull.unlabel(LABEL))
      people.ask(change)
      return name
    })
    const dashboards = (): {title: string}[] =>
      repo.issues().filter(({labels, model}) => labels.includes(`${LABEL}-dashboard`) && isTrain(model.author.login))
    const isRepeated = (isOfRelease: boolean): boolean =>
      dashboards().filter(({title}) => title.endsWith(RELEASE) === isOfRelease).length > 1
    checker.debts.push(() => [false, true].some(isRepeated) && 'write-repeated: there are several dashboards')
  }
}
