import {createHash} from 'node:crypto'
import {expect} from '@jest/globals'
import {unzipSync} from 'fflate'
import {zip} from '../../sandbox/core/artifacts.js'
import {startTrain, type Train, type TrainOptions} from '../support/train.js'

export const MERGE = 'PUT /repos/{owner}/{repo}/pulls/{pull_number}/merge'
export const SECONDARY = 'You have exceeded a secondary rate limit.'

export const isGateDispatch = request => request.path.endsWith('/ci.yml/dispatches') && request.body.return_run_details

/** These tests read the virtual clock, so they never use the bundles. */
export const memoryTrain = (options: TrainOptions = {}) => startTrain({...options, bundles: false})

/** A train whose next tick lands these entries. */
export async function readyTrain(options: TrainOptions, ...names: string[]) {
  const train = (await memoryTrain(options)).queue(...names)
  await train.tick()
  for (const run of train.gateRuns('active')) train.finish(run)
  return train
}

/** The time at which each matching request arrives from now on. */
export function timesOf(train: Train, match) {
  const times: number[] = []
  train.github.intercept(match, {times: Infinity, before: () => times.push(train.github.clock.now())})
  return times
}

export const gapsOf = (times: number[]) => times.slice(1).map((time, index) => time - times[index])

export const sent = (train: Train, route: string) => train.github.requests.filter(request => request.route === route)

/** Runs a tick whose `land` is killed at this request, before or after its effect. */
export async function killLand(train: Train, match, when: 'before' | 'after') {
  const job = train.startTick()
  await train.step(job, 'build-train')
  await train.step(job, 'verdict')
  const running = train.launch(job, 'land')
  train.github.intercept(match, {[when]: () => running.kill(), ...(when === 'before' && {fail: 'drop'})})
  expect((await running).exitCode).toBeNull()
  job.run.finish('failure')
}

export const pointerRef = (train: Train) => Object.keys(train.repo.refs('refs/merge-train/state/'))[0]
export const pointerOf = (train: Train) => JSON.parse(train.repo.log(pointerRef(train))[0].message)

/** Puts a commit with this message at the state ref. */
export function writePointer(train: Train, message: string, ref = pointerRef(train)) {
  const {git} = train.repo.model
  git.setRef(ref, git.writeCommit({...train.repo.log()[0], tree: git.writeTree([]), parents: [], message}))
}

export const artifactOf = (train: Train) => train.repo.artifacts().find(({id}) => id === pointerOf(train).artifact.id)
export const textOf = (train: Train) => Buffer.from(unzipSync(artifactOf(train).content)['state.json']).toString()

/** Replaces the saved document, as a release that wrote this text would have left it. */
export function plant(train: Train, text: string, pointer = pointerOf(train)) {
  const artifact = artifactOf(train)
  artifact.content = zip({'state.json': text})
  const digest = createHash('sha256').update(text).digest('hex')
  writePointer(train, JSON.stringify({...pointer, artifact: {...pointer.artifact, id: artifact.id, digest}}))
}
