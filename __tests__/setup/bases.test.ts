import {expect, test} from '@jest/globals'
import {checkBases} from '../../src/setup/doctor/checks/bases.js'
import {parsePolicy} from '../../src/policy/parse.js'
import {controllerWorkflow} from '../../src/setup/templates/controller.js'
import {at, checkoutOf, doctor, init, POLICY, USES, workflow} from './rig.js'

const GATES = 'gates: {test: {workflow: ci.yml}}\n'
const WRITTEN = controllerWorkflow({uses: USES, app: false, wakeOn: []})
const withBase = (base, text = WRITTEN) => text.replaceAll('with:\n', `with:\n          base: ${base}\n`)
const OWN_GROUP = WRITTEN.replace('concurrency: merge-train', 'concurrency: backports')
const SOUND = OWN_GROUP.replace('workflows/merge-train.yml', 'workflows/backports.yml')

function codesOf(workflows, policy = '') {
  const files = Object.entries({'merge-train.yml': WRITTEN, ...workflows}).map(([name, text]) => [at(name), text])
  return [...checkBases(checkoutOf(Object.fromEntries(files)), parsePolicy(GATES + policy))].map(({code}) => code)
}

test('doctor names the copied workflow that wakes the train of another base', async () => {
  const {found} = await doctor({
    [POLICY]: GATES,
    [at('merge-train.yml')]: WRITTEN,
    [at('backports.yml')]: withBase('v1', OWN_GROUP)
  })
  expect(found('wakes-other-train')).toEqual([
    expect.objectContaining({
      file: at('backports.yml'),
      message: expect.stringContaining('the train of "v1" waits'),
      hint: expect.stringContaining('Dispatch backports.yml')
    })
  ])
})

test.each([
  ['a sound copy', {'backports.yml': withBase('v1', SOUND)}, '', []],
  ['one workflow with bases', {}, "bases: [main, 'v*']", []],
  ['a copy that only has a base', {'backports.yml': withBase('v1')}, '', ['wakes-other-train', 'ticks-share-group']],
  [
    'a step that lacks the base',
    {'backports.yml': withBase('v1', SOUND).replace('          base: v1\n', '')},
    '',
    ['bases-differ']
  ],
  ['a copy for a listed base', {'backports.yml': withBase('v1', SOUND)}, "bases: [main, 'v*']", ['base-served-twice']],
  ['bases beside a base input', {'merge-train.yml': withBase('main')}, 'bases: main', ['bases-unused']],
  ['auto-add by author', {}, 'auto-add: {authors: renovate}', []]
])('%s', (_, workflows, policy, codes) => {
  expect(codesOf(workflows, policy)).toEqual(codes)
})

test.each(['auto-add: {approved: true}', 'auto-add: {labels: ship}', 'block-labels: wip'])(
  'with %j doctor wants more events to wake the train, and init writes that',
  async policy => {
    expect(codesOf({}, policy)).toEqual(['wake-missing'])
    const ci = {[at('ci.yml')]: workflow('[pull_request, workflow_dispatch]')}
    const {files} = await init({...ci, [POLICY]: GATES + policy, [at('merge-train.yml')]: WRITTEN})
    expect(codesOf({'merge-train.yml': files[at('merge-train.yml')]}, policy)).toEqual([])
    const again = await init({...files, [POLICY]: GATES})
    expect(again.files[at('merge-train.yml')]).toContain("github.event.label.name == 'merge-train'")
  }
)
