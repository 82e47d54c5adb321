import {expect, test} from '@jest/globals'
import {commandIn} from '../../src/github/pulls/parse-command.js'
import {marked, markerIn} from '../../src/github/pulls/marker.js'

test.each([
  ['/train add', {verb: 'add', priority: false, fixesBase: false}],
  [
    'Thanks!\r\n  /TRAIN\tAdd  `ABCDEF1`  —priority --FIXES-BASE',
    {verb: 'add', sha: 'abcdef1', priority: true, fixesBase: true}
  ],
  ['> earlier\n\n/train remove', {verb: 'remove'}],
  ['```\n/train add\n```\n/train status', {verb: 'status'}],
  ['/train freeze Release  day', {verb: 'freeze', reason: 'Release day'}],
  ['/train', {verb: 'help'}],
  ['Strip `<!--` and `<code>`.\n\n/train remove', {verb: 'remove'}],
  ['- a list\n/train remove <!-- why -->\n---', {verb: 'remove'}],
  ['<details>\n/train status\n</details>', {verb: 'status'}],
  ['/train add <sha>', {verb: 'unknown', word: '<sha>'}],
  ['/train freeze *All* of `v2`', {verb: 'freeze', reason: '*All* of `v2`'}],
  ['/train add abc', {verb: 'unknown', word: 'abc'}],
  ['/train merge', {verb: 'unknown', word: 'merge'}]
])('%j is a command', (body, expected) => expect(commandIn(body)).toMatchObject(expected))

test.each([
  '> /train add',
  '> Someone wrote:\n/train add',
  '```sh\n/train add\n```',
  '````\n```\n/train add\n````',
  '~~~\n/train add',
  '    /train add',
  '`/train add`',
  'Use /train add for that',
  '<!--\n/train add\n-->',
  '<blockquote>\n\n/train add\n\n</blockquote>',
  '<blockquote>\n\n/train add',
  '> [!NOTE]\n> /train add',
  'Try `this:\n/train add\n` later',
  '<details>\n```\n/train add\n```\n</details>',
  '<div>\n<!--\n\n/train add\n\n-->',
  '- /train add',
  '# /train add',
  '| /train add |\n| --- |',
  '**/train add**',
  '\\/train add',
  '/training add'
])('%j is not', body => expect(commandIn(body)).toBeUndefined())

test('a marker holds any text, and counts only at the very start', () => {
  const marker = {kind: 'outcome', request: 'r', head: 'h', reason: 'culprit', cases: ['} --> <b> ---- @all\n']}
  const body = marked(marker, 'Text')
  expect(body.match(/-->|--|@/g)).toEqual(['--', '-->'])
  expect([markerIn(body), markerIn(`Quoting: ${body}`)]).toEqual([marker, undefined])
})
