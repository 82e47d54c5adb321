import type {RepoHandle} from '../handles/repo.js'
import {Checker} from './checker.js'
import {Ci} from './ci.js'
import {Controller} from './controller.js'
import {People} from './people.js'
import {filesOf, type Plan} from './plan.js'
import type {World} from './world.js'

/** One repository with a train: its people, its runners, and the checker that watches it. */
export class Site {
  readonly repo: RepoHandle
  readonly people: People
  readonly ci: Ci
  readonly controller: Controller
  readonly checker: Checker

  constructor(
    readonly world: World,
    readonly plan: Plan,
    name = 'acme/app'
  ) {
    this.repo = world.github.createRepo(name, {files: filesOf(plan)})
    this.people = new People(this)
    this.ci = new Ci(this)
    this.controller = new Controller(this)
    this.checker = new Checker(this)
    world.sites.push(this)
  }
}

/** One thing that seeds vary. Each is a file in features/, listed in features/index.ts. */
export interface Feature {
  /** Changes the setup, before the repository is made. */
  plan?(plan: Plan, world: World): void
  /** Puts things on the agenda, and adds upsets, healers and checks. */
  start?(site: Site): void
}
