import {execFileSync} from 'node:child_process'
import {chmodSync, existsSync, mkdirSync, readFileSync, writeFileSync} from 'node:fs'
import {join} from 'node:path'
import {expect, test} from '@jest/globals'
import {unzipSync} from 'fflate'
import {startTrain, WITH_RECORDS} from '../support/train.js'

const HOSTILE =
  '::error::x ##[set-output name=landed;]9 @everyone [a](http://b) ``` | <!-- --> <img> $(touch pwned) `id`'
const escaped = HOSTILE.replaceAll('<', '&lt;')

/** What is left of Markdown once its code is taken out. */
const prose = markdown => markdown.replace(/^<!--.*?-->/, '').replace(/(`+)[^]*?(?<!`)\1(?!`)/g, '')

/** Puts a `git` in front of the real one that writes down its arguments. */
function recordGitArguments(dir) {
  const [bin, log] = [join(dir, 'bin'), join(dir, 'git-arguments')]
  const git = execFileSync('which', ['git'], {encoding: 'utf8'}).trim()
  mkdirSync(bin)
  writeFileSync(join(bin, 'git'), `#!/bin/sh\necho "$@" >> '${log}'\nexec '${git}' "$@"\n`)
  chmodSync(join(bin, 'git'), 0o755)
  return {bin, read: () => readFileSync(log, 'utf8')}
}

test('titles, branches, files and test names stay text, and the token appears nowhere', async () => {
  const train = await startTrain({bundles: true, gate: WITH_RECORDS, policy: {'land-via': 'push'}})
  const {github, repo} = train
  const git = recordGitArguments(github.dir)
  train.open('good', {head: '--upload-pack=$(touch${IFS}pwned);`id`@everyone', title: `-${HOSTILE}`})
  train.open('bad', {title: HOSTILE})
  train.open('clash', {files: {'-\n::error::x @everyone': 'mine'}})
  repo.commit('main', {'-\n::error::x @everyone': 'theirs'})
  train.queue('good', 'bad', 'clash')

  const [steps, secrets] = [[], []]
  for (let ticks = 0; ticks < 3; ticks++) {
    for (const run of train.gateRuns('active'))
      train.finish(run, ...(train.contents(run.sha).includes('bad') ? [`${escaped}&#10;::error::y`] : []))
    github.clock.advance(10_000)
    const job = train.startTick()
    job.machine.path.unshift(git.bin)
    secrets.push(job.token, Buffer.from(`x-access-token:${job.token}`).toString('base64'))
    for (const name of ['build-train', 'verdict', 'land']) {
      steps.push(await job.action(name, {inputs: name === 'verdict' ? {wait: 0} : {}}))
    }
    expect(existsSync(join(job.machine.workspace, 'pwned'))).toBe(false)
    job.run.finish()
  }
  expect([train.landed(), train.outcomes('bad'), train.outcomes('clash')]).toEqual([
    ['good'],
    ['culprit'],
    ['conflict']
  ])
  expect(repo.log()[0].message).toContain(HOSTILE)
  expect(
    steps.flatMap(step => step.commands).filter(({name}) => !['debug', 'group', 'endgroup'].includes(name))
  ).toEqual([])

  const pages = [
    ...Object.keys(train.pulls).flatMap(name => train.comments(name)),
    repo.issues()[0].body,
    ...steps.map(step => step.summary)
  ]
  expect(pages.join()).toContain('@everyone')
  for (const page of pages) expect(prose(page)).not.toMatch(/@everyone|http:\/\/b|<img|<!--/)

  const states = repo
    .artifacts()
    .flatMap(({content}) => Object.values(unzipSync(content)).map(bytes => Buffer.from(bytes).toString()))
  const pointers = Object.values(repo.refs('refs/merge-train/')).map(commit => repo.log(commit)[0].message)
  const everything = [
    ...pages,
    ...states,
    ...pointers,
    git.read(),
    ...steps.flatMap(step => [step.log, step.outputs.result])
  ].join()
  expect(git.read()).toContain('merge-tree')
  expect(git.read()).not.toContain('pwned')
  for (const secret of secrets) expect(everything).not.toContain(secret)
})

const STAMPED = {
  policy: {'land-via': 'push', stamp: {versions: [{file: 'VERSION'}]}},
  files: {VERSION: '1.0.0\n'}
}

test.each([
  ['squashed', {policy: {'merge-method': 'squash'}}, 'git merge'],
  ['stamped', STAMPED, 'git switch']
])(
  "an ejection's commands give the tested tree of a %s entry after its branch is gone",
  async (_, options, command) => {
    const train = (await startTrain({bundles: true, ...options})).queue('a', 'bad')
    await train.drain(names => (names.includes('bad') ? ['x'] : []))
    train.expectNothingLeftOver()
    train.repo.push('bad', null)
    const [, commands, tree] = /```sh\n([^]*# (\w+))\n```/.exec(train.comments('bad').at(-1))
    expect(commands).toContain(command)

    const origin = join(train.github.dir, 'repos', 'acme', 'app.git')
    const identity = 'git config user.name tester && git config user.email tester@example.com'
    const script = `git clone -q --no-local "$0" clone && cd clone && ${identity}\n${commands}`
    const env = {PATH: process.env.PATH, HOME: train.github.dir}
    const output = execFileSync('sh', ['-ec', script, origin], {
      cwd: train.github.dir,
      env,
      encoding: 'utf8',
      stdio: 'pipe'
    })
    expect(output.trim().split('\n').at(-1)).toBe(tree)
    expect(train.gateRuns().some(run => train.repo.tree(run.sha) === tree && run.conclusion === 'failure')).toBe(true)
  }
)
