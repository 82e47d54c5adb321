import {expect, test} from '@jest/globals'
import {Fitness} from '../../src/steps/prefixes/fitness.js'
import {GateInputs} from '../../src/steps/prefixes/gate-inputs.js'
import {gatesOf, Objects} from './rig.js'

const gates = gatesOf({a: {reach: 'a.test.js'}, b: {reach: 'b.test.js'}})
const BASE = {
  'a.test.js': "import './a.js'; import './old.js'",
  'b.test.js': "import './b.js'",
  'a.js': '',
  'b.js': '',
  'old.js': ''
}

// CI that tests only a diff has not looked at what its run's first parent had already.
test.each([
  ["another gate's file", {'b.js': '1'}, {'a.js': '1'}, true],
  ['a file that it imports', {'old.js': '1'}, {'a.js': '1'}, false],
  ['a file that it imports only in the prefix', {'b.js': '1'}, {'a.js': "import './b.js'"}, false],
  [
    'the deletion of a file that it imported only in the base',
    {'old.js': null},
    {'a.test.js': "import './a.js'"},
    false
  ]
])('a green whose diff left out %s', async (_, unseen, seen, fits) => {
  const objects = new Objects()
  const [base, parent, tree] = [BASE, {...BASE, ...unseen}, {...BASE, ...unseen, ...seen}].map(files =>
    objects.write(files)
  )
  const inputs = new GateInputs({repo: objects}, gates)
  const prefixOf = async (id, onto) => ({commit: id, tree: id, keys: await inputs.keysOf({commit: id, tree: id}, onto)})
  const [root, prefix] = [await prefixOf(base, undefined), await prefixOf(tree, base)]
  const repo = {
    firstParents: async () => [],
    changedFiles: async (from, to) => (await objects.diff(from, to)).map(({path}) => path)
  }
  const attempts = [{nonce: 'run', state: 'green', key: prefix.keys.a, parent}]
  const fitness = new Fitness({ports: {repo}, policy: {gates}, state: {attempts}}, inputs)
  expect(await fitness.findUnfit(prefix, root)).toEqual(fits ? [] : ['run'])
})
