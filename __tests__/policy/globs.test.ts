import {mkdirSync, mkdtempSync, rmSync, writeFileSync} from 'node:fs'
import {tmpdir} from 'node:os'
import {join} from 'node:path'
import {expect, test} from '@jest/globals'
import {readPolicy} from '../../src/policy/parse.js'
import {pathMatcher} from '../../src/policy/patterns.js'
import {readFolder} from '../../src/records/folder.js'
import {importPaths} from '../../src/workflow/import-paths.js'
import {suggestGates} from '../../src/setup/init/suggest-gates.js'
import {readerOf} from '../../src/train/reads.js'
import {checkoutOf} from '../setup/rig.js'

const NAMES = [
  ...['(shop)', '[id]', '[[...slug]]', '[...rest]', '[[lang]]', '[user-id]', '[id=integer]', '[a]-[b]', '[x+2e]well'],
  ...['@modal', '+page', '(.)photo', '(..)(..)photo', '(.)[id]', '[x+2e]', 'c++', '{a}', '{a,b}', '{-$lang}', '!old'],
  ...['$id', 'a|b', '(a|b)', '@(a)', '!(a)', '"a"', 'a(', 'a]', 'a (copy)', '(a(b))', '[a]+[b]', 'why?', '^a', '[0-9]']
]

/** Whether the gate reads a file, beside another gate whose `paths` are `others`. */
function reader(gate, others = ['**']) {
  const {gates} = readPolicy(
    JSON.stringify({gates: {own: {command: 'x', ...gate}, other: {command: 'x', paths: others}}})
  ).policy
  return readerOf(gates[0], gates)
}

test.each(NAMES)('the folder %s is matched by its name, beside any syntax', name => {
  const [inside, outside] = [`app/${name}/page.ts`, 'app/other-folder/page.ts']
  for (const glob of [`app/${name}/**`, `app/${name}/`, `**/${name}/*.{ts,js}`, `app/${name}/**/*.[jt]s?(x)`]) {
    expect([glob, reader({paths: [glob]})(inside)]).toEqual([glob, true])
    expect([glob, reader({'paths-ignore': [glob]})(inside)]).toEqual([glob, false])
    expect([glob, reader({paths: ['app/**', `!${glob}`]})(inside)]).toEqual([glob, false])
    if (name !== '!(a)') expect([glob, reader({'paths-ignore': [glob]})(outside)]).toEqual([glob, true])
  }
  expect(reader({paths: [`${name}/**`]})(`${name}/page.ts`)).toBe(true)
})

test.each([
  ['app/{(shop),(admin)}/**', 'app/(admin)/a.ts', 'app/(blog)/a.ts'],
  ['app/@((shop)|[id])/**', 'app/(shop)/a.ts', 'app/(blog)/a.ts'],
  ['app/(*)/**', 'app/(shop)/a.ts', 'lib/(shop)/a.ts'],
  ['pages/[...slug].*', 'pages/[...slug].tsx', 'pages/slug.tsx'],
  ['{src/a,lib}/**', 'src/a/b.ts', 'src/b.ts'],
  ['*.(js|ts)', 'a.ts', 'a.md'],
  ['**/*.(md)', 'docs/a.md', 'a.ts'],
  ['src/!(old)/**', 'src/new/a.ts', 'src/old/a.ts'],
  ['v[0-9]/**', 'v1/a', 'vx/a'],
  ['[Dd]ocs/**', 'Docs/a', 'Rocs/a'],
  ['lib/[ab]/**', 'lib/b/(x)/c', 'lib/c/c'],
  ['lib/[a-z0-9]/**', 'lib/7/c', 'lib/_/c']
])('%s matches %s and not %s, whichever way doubts are settled', (glob, yes, no) => {
  for (const reach of ['wide', 'narrow'] as const)
    expect([yes, no].map(pathMatcher([glob], reach))).toEqual([true, false])
})

test.each([
  ['app/(shop)/**', 'app/shop/a.ts'],
  ['app/(*)/**', 'app/shop/a.ts'],
  ['app/[id]/**', 'app/i/a.ts'],
  ['app/[...rest]/**', 'app/e/a.ts']
])('%s never spares a gate the file %s', (glob, path) => {
  const gates = [{paths: [glob]}, {'paths-ignore': [glob]}, {paths: ['app/**', `!${glob}`]}]
  expect(gates.map(gate => reader(gate)(path))).toEqual([true, true, true])
  expect(reader({paths: ['lib/**']}, [glob])(path)).toBe(true)
})

test.each([
  ['**/*.jsx?', ['a.js', 'src/b.jsx'], ['a.jsxx', 'a.jsxy']],
  ['*x?.md', ['a.md', 'ax.md'], ['a/x.md']],
  ['v[0-9]+/**', ['v1/a', 'v12/a'], ['v/a', 'v1x/a']],
  ['ab+c', ['abc', 'abbc'], ['ac']],
  ['docs**', ['docs.md', 'docs/a/b', 'docs-old/a'], ['a/docs']],
  ['src/a**.js', ['src/a.js', 'src/a/b/c.js'], ['src/b.js']],
  ['**.js', ['a.js', 'a/b.js'], ['a.ts']],
  ['**/README.md', ['README.md', 'a/README.md'], ['aREADME.md']],
  ['app/(shop)/**', ['app/(shop)/a'], ['app/shop/a']],
  ['app/\\[id\\]/**', ['app/[id]/a'], ['app/i/a']],
  ['app/[id]/**', ['app/i/a'], ['app/x/a']],
  ['*.{js,ts}', ['a.{js,ts}'], ['a.js']],
  ['c\\+\\+/**', ['c++/a'], ['cc/a']],
  ['\\!a/*', ['!a/b'], ['a/b']]
])("a workflow's filter %s keeps its meaning", (filter, yes, no) => {
  for (const reach of ['wide', 'narrow'] as const)
    expect([...yes, ...no].filter(pathMatcher(importPaths([filter], reach), reach))).toEqual(yes)
})

test.each([
  ['app/[id]/**', 'app/[id]/a'],
  ['routes/+page.svelte', 'routes/+page.svelte'],
  ['c++/**', 'c++/a'],
  ['docs/', 'docs/a']
])('the filter %s misses %s on GitHub, so that file is read and never ignored', (filter, path) => {
  expect(reader({paths: importPaths([filter], 'wide')})(path)).toBe(true)
  expect(reader({paths: importPaths(['**', `!${filter}`], 'wide')})(path)).toBe(true)
  expect(reader({'paths-ignore': importPaths([filter], 'narrow')})(path)).toBe(true)
})

test('init translates the filter of a workflow', () => {
  const workflow = `on: {pull_request: {paths: ['**/*.jsx?', '!old/**']}}\njobs: {test: {runs-on: x, steps: [{run: npm test}]}}`
  const {gates} = suggestGates(checkoutOf({'.github/workflows/ci.yml': workflow}))
  expect(gates[0].onlyPaths).toEqual(['**/*.js?(x)', '!old/**'])
})

test.each(['(shop)', '[...rest]', '{a}'])('reports are found in the folder %s, and left out of it', async name => {
  const root = mkdtempSync(join(tmpdir(), 'globs-'))
  try {
    mkdirSync(join(root, 'app', name), {recursive: true})
    writeFileSync(join(root, 'app', name, 'junit.xml'), '<testsuite><testcase name="ok"/></testsuite>')
    expect(await readFolder(root, [`app/${name}/*.xml`])).toMatchObject([{cases: [{id: 'ok'}]}])
    expect(await readFolder(root, ['**/*.xml', `!app/${name}/**`])).toEqual([])
  } finally {
    rmSync(root, {recursive: true})
  }
})
