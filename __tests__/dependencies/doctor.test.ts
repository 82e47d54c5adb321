import {expect, test} from '@jest/globals'
import {stringify} from 'yaml'
import {readPolicy} from '../../src/policy/parse.js'
import {examine} from '../../src/setup/doctor/doctor.js'
import {checkDependencies} from '../../src/setup/doctor/checks/dependencies.js'
import {checkoutOf, hosted, POLICY} from '../setup/rig.js'

const policyText = (more: object) => stringify({gates: {test: {command: 'true'}}, ...more})
const stamp = (more = {}) => ({'land-via': 'push', stamp: {versions: [{file: 'VERSION'}, {file: 'app.txt'}], ...more}})
const upstream = (config: object) => ({upstreams: {'acme/lib': config}})
const STAMPED = {VERSION: '1.0.0', 'app.txt': '1.0.0'}
const PINNED = {'lib.lock': `${'a'.repeat(40)}\n`}
const WITH_LOCK = {file: 'lib.lock', 'also-in': [{file: 'a.lock'}]}

test.each([
  [{}, {'.github/pull_request_template.md': 'Depends-On: <!-- #12 -->\n'}, []],
  [{}, {'.github/pull_request_template.md': 'Depends-On: #NUMBER\n'}, ['warning template-depends-on']],
  [{}, {'.gitattributes': 'NEWS merge=union\n'}, ['note union-ignored']],
  [{'ride-behind-fixer': '1h'}, {}, ['warning rider-refused']],
  [stamp(), {VERSION: '1.0.0\r\n', 'app.txt': 'v1.0.0', '.gitattributes': 'NEWS merge=union\n'}, []],
  [stamp(), {VERSION: '1.0.0', 'app.txt': 'needs 2.3.4'}, ['error stamp-disagrees']],
  [stamp({versions: [{file: 'VERSION', matches: 2}]}), {VERSION: '1.0.0 2.3.4'}, ['error stamp-disagrees']],
  [upstream(WITH_LOCK), {...PINNED, 'a.lock': PINNED['lib.lock']}, ['note upstream-token']],
  [upstream(WITH_LOCK), PINNED, ['error pin-failed', 'note upstream-token']],
  [upstream(WITH_LOCK), {...PINNED, 'a.lock': 'b'.repeat(40)}, ['warning pin-disagrees', 'note upstream-token']],
  [
    upstream({file: 'lib.lock'}),
    {...PINNED, 'a.lock': PINNED['lib.lock']},
    ['warning pin-elsewhere', 'note upstream-token']
  ],
  [stamp({changelog: 'NEWS', fragments: 'news'}), {VERSION: '1.0.0-rc.1'}, Array(3).fill('error stamp-failed')],
  [upstream({submodule: 'lib'}), {'.gitmodules': '[submodule "lib"]\n\tpath = lib\n'}, ['note upstream-token']],
  [stamp({changelog: 'NEWS', fragments: 'news'}), {...STAMPED, NEWS: '# News\n\n## 1.0.0\n'}, []],
  [stamp({changelog: 'NEWS', fragments: 'news'}), {...STAMPED, NEWS: '## [1.0.0]\n'}, ['warning stamp-heading']],
  [upstream({submodule: 'lib'}), {}, ['error pin-failed', 'note upstream-token']],
  [upstream({file: 'lib.lock', preview: true}), PINNED, ['note preview-secrets', 'note upstream-token']],
  [
    {...upstream({file: 'lib.lock'}), gates: {test: {command: 'true', 'paths-ignore': ['*.lock']}}},
    PINNED,
    ['warning pin-unread', 'note upstream-token']
  ]
])('%j with %j gives %j', (policy, files, expected) => {
  const findings = [...checkDependencies(checkoutOf(files), readPolicy(policyText(policy)).policy)]
  expect(findings.map(({level, code}) => `${level} ${code}`)).toEqual(expected)
})

test('with a token it sees an upstream that it cannot read, and that pins will be left to authors', async () => {
  const files = {[POLICY]: policyText({upstreams: {'acme/lib': {file: 'lib.lock'}, 'acme/gone': {}}}), ...PINNED}
  const {github, repo} = await hosted(files)
  github.createRepo('acme/lib', {files: {'a.txt': 'a'}})
  repo.protect('main', {requiredChecks: ['lint']})
  const apiUrl = github.url
  const findings = await examine(checkoutOf(files), {token: github.userToken('admin'), apiUrl, repository: 'acme/app'})
  expect(findings.filter(({code}) => code === 'head-moves-manual')).toMatchObject([{level: 'warning'}])
  expect(findings.flatMap(({message}) => /Could not read the upstream (\S+):/.exec(message)?.[1] ?? [])).toEqual([
    'acme/gone'
  ])
})
