import {readFileSync} from 'node:fs'
import {expect, test} from '@jest/globals'
import {at, hosted} from '../setup/rig.js'

const WORKFLOW = 'move-major-tag.yml'

test('the major tag moves to a release and back, and to nothing else', async () => {
  const {repo} = await hosted({[at(WORKFLOW)]: readFileSync(at(WORKFLOW))})
  const release = (tag, version, branch = 'main') => {
    repo.commit(branch, {'package.json': JSON.stringify({version})})
    repo.push(`refs/tags/${tag}`, branch)
    return repo.sha(branch)
  }
  const move = async tag => {
    const run = repo.dispatch(WORKFLOW, {inputs: {release: tag}})
    await run.execute()
    return [/::error::(.*)/.exec(run.jobs[0].log)?.[1] ?? run.conclusion, repo.sha('refs/tags/v1')]
  }
  const [first, second] = [release('v1.0.0', '1.0.0'), release('v1.1.0', '1.1.0')]
  release('v1.2.0', '1.1.1')
  release('v1.3.0', '1.3.0', 'side')

  expect(await move('v1.1.0')).toEqual(['success', second])
  expect(await move('v1.0.0')).toEqual(['success', first])
  expect(await move('main')).toEqual(['Name a release, such as v1.2.3.', first])
  expect(await move('v1.9.0')).toEqual(['There is no tag v1.9.0. Push it first.', first])
  expect(await move('v1.2.0')).toEqual(['The package.json of v1.2.0 has another version.', first])
  expect(await move('v1.3.0')).toEqual(['v1.3.0 has not landed on main.', first])
})
