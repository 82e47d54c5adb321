import {expect, test} from '@jest/globals'
import {addDispatch} from '../../src/setup/init/add-trigger.js'
import {editText} from '../../src/text/edit.js'

const around = on => `# Checks.\nname: CI\n\n${on}\n\n# The jobs.\njobs: {a: {steps: [{run: "on: push"}]}}\n`

test.each([
  ['on: push # always', 'on: [push, workflow_dispatch] # always'],
  [`"on": 'push'`, `"on": ['push', workflow_dispatch]`],
  ['on:\n  push', 'on:\n  [push, workflow_dispatch]'],
  ['on: [ push, pull_request ]', 'on: [ push, pull_request, workflow_dispatch ]'],
  ['on: [\n  push, # ]\n]', 'on: [\n  push, workflow_dispatch, # ]\n]'],
  ['on: {push: {branches: [main]}}', 'on: {workflow_dispatch: {}, push: {branches: [main]}}'],
  ['on:\n- push', 'on:\n- workflow_dispatch\n- push'],
  ["'on':\n    - push", "'on':\n    - workflow_dispatch\n    - push"],
  [
    'on: # events\n\n  # Why.\n  push:\n    # paths: [a]',
    'on: # events\n  workflow_dispatch:\n\n  # Why.\n  push:\n    # paths: [a]'
  ],
  [
    'on:\n    push: &filter\n        paths: [a]\n    pull_request: *filter',
    'on:\n    workflow_dispatch:\n    push: &filter\n        paths: [a]\n    pull_request: *filter'
  ]
])('adds the trigger to %j', (before, after) => {
  expect(addDispatch(around(before))).toBe(around(after))
})

test.each(['on: []', 'on:', 'on: |\n  push', 'on: &events [push]\nenv: {A: *events}', 'on: [push'])(
  'makes no edit to %j that it cannot confirm',
  on => expect(addDispatch(around(on))).toBeUndefined()
)

test.each([
  ['CRLF', text => Buffer.from(text.replaceAll('\n', '\r\n'))],
  ['CR', text => Buffer.from(text.replaceAll('\n', '\r'))],
  ['a byte-order mark', text => Buffer.from(`\uFEFF${text}`)],
  ['Latin-1', text => Buffer.from(text, 'latin1')],
  ['UTF-16LE', text => Buffer.from(`\uFEFF${text}`, 'utf16le')],
  ['UTF-16BE', text => Buffer.from(`\uFEFF${text}`, 'utf16le').swap16()]
])('keeps %s', (_, save) => {
  expect(editText(save('on:\n  push: # é\njobs: {}'), addDispatch)).toEqual(
    save('on:\n  workflow_dispatch:\n  push: # é\njobs: {}')
  )
})
