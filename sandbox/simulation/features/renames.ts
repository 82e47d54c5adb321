/**
 * A frozen train whose base is renamed. It has a repository of its own, whose landings are judged only here, since the
 * checker follows `main`.
 */
import type {IssueHandle} from '../../handles/issue.js'
import {MINUTE, SECOND} from '../agenda.js'
import {FREEZE_LABEL} from '../check-landings.js'
import {isTrain} from '../logins.js'
import type {Change} from '../people.js'
import {CONTROLLER, defaultPlan} from '../plan.js'
import {Site, type Feature} from '../site.js'
import {isMainMerge} from './bases.js'

/** How the train came to be frozen. */
interface Freeze {
  isOn(): boolean
  /** Whether all that should happen during the freeze has. */
  mayEnd(): boolean
  /** The one change that may land during it. */
  exempt?: Change
}

function when({world}: Site, isSo: () => boolean, act: () => void): void {
  const look = (): void => (isSo() ? act() : world.agenda.after(15 * SECOND, look))
  look()
}

/** A person freezes the train, and a fixer is asked for. */
function freezeByHand(site: Site, mayPass: boolean): Freeze {
  const {repo, people} = site
  const [change, fixer] = [people.open('sound'), people.open('sound')]
  const issue = (): IssueHandle | undefined => repo.issues().find(({labels}) => labels.includes(FREEZE_LABEL))
  const isRecorded = (): boolean =>
    issue()
      ?.comments()
      .filter(({author}) => isTrain(author.login))
      .some(({body}) => body.includes(`#${fixer.pull.number} landed`)) ?? false
  change.pull.comment('/train freeze')
  people.ask(change)
  people.ask(fixer, '/train add --fixes-base')
  return {
    isOn: () => issue() !== undefined,
    mayEnd: () => !mayPass || (fixer.pull.state === 'merged' ? isRecorded() : !people.standing(fixer)),
    exempt: mayPass ? fixer : undefined
  }
}

/** The base moves just before a merge. With issues off, only the state ref knows of the freeze that follows. */
function freezeByRace(site: Site): Freeze {
  const {world, repo, people} = site
  const changes = [people.open('sound'), people.open('sound')]
  const races: string[] = []
  const isOn = (): boolean => {
    const [tip, parent] = repo.log()
    return parent !== undefined && parent.sha === races.at(-1) && changes.some(({pull}) => pull.mergeSha === tip?.sha)
  }
  let hasRaced = false
  repo.settings.hasIssues = false
  for (const change of changes) people.ask(change)
  world.observers.push((request, step) => {
    const {route, body} = request
    if (step.site !== site || hasRaced) return
    if (isMainMerge(site, request)) hasRaced = isOn()
    // The base has been read for the last time when the status is set.
    if (route === 'git refs') races.length = 0
    if (body.state === 'success' && !world.isHealed)
      races.push(
        repo.commit(repo.settings.defaultBranch, {[`lib/race-${world.moment()}.txt`]: 'sound\n'}, {as: 'admin'})
      )
  })
  return {isOn: () => hasRaced, mayEnd: () => true}
}

export const renames: Feature = {
  start({world}) {
    const {random, agenda} = world
    if (!world.suffers('base renamed') || !random.chance(0.25)) return
    const mayPass = random.chance(0.5)
    const plan = {...defaultPlan(), waits: false, policy: {'fixers-pass-freeze': mayPass}}
    const site = new Site(world, plan, 'acme/renamed')
    const {repo, people, controller, checker} = site
    repo.renameBranch('main', 'master')
    const isByHand = random.chance(0.5)
    const freeze = isByHand ? freezeByHand(site, mayPass) : freezeByRace(site)
    let landedBefore: Change[] | undefined
    let isLifted = false
    const landed = (): Change[] =>
      people.changes.filter(change => change.pull.state === 'merged' && change !== freeze.exempt)
    world.observers.push(() => {
      if (isLifted || !freeze.isOn()) return
      landedBefore ??= isByHand ? [] : landed()
      if (landed().length > landedBefore.length)
        world.violate('landed-while-frozen', `on ${repo.settings.defaultBranch}`)
    })
    checker.debts.push(() => freeze.isOn() && !isLifted && 'liveness: the freeze of the renamed base is not over')
    const lift = (): void => {
      isLifted = true
      people.changes[0]?.pull.comment('/train unfreeze')
      controller.wake()
    }
    // A tick that is under way at the rename fails, which is no fault of the train's.
    const isAtRest = (): boolean => repo.runs({workflow: CONTROLLER, status: 'active'}).length === 0
    when(
      site,
      () => freeze.isOn() && isAtRest(),
      () => {
        repo.renameBranch('master', 'trunk')
        world.count('base renamed')
        if (!isByHand && random.chance(0.5)) repo.deleteArtifacts(({name}) => name.startsWith('merge-train-state-'))
        controller.wake()
        agenda.after(8 * MINUTE, () => when(site, () => freeze.mayEnd(), lift))
      }
    )
  }
}
