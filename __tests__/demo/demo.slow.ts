import {execFile} from 'node:child_process'
import {readFileSync} from 'node:fs'
import {promisify} from 'node:util'
import {expect, test} from '@jest/globals'
import MarkdownIt from 'markdown-it'
import {Screen} from '../../sandbox/demo/screen.js'

test('the demo lands four pull requests, ejects two and names the flake', async () => {
  const {stdout} = await promisify(execFile)(process.execPath, ['--import', 'tsx', 'sandbox/demo/main.ts'])
  const section = title => stdout.split('\n\n').find(part => part.startsWith(`${title}\n`))
  expect(section('Landed').match(/#\d/g)).toEqual(['#1', '#2', '#5', '#6'])
  expect(section('Ejected')).toMatch(/#3 .*\n.*\n.*a coupon lowers the price/)
  expect(section('Ejected')).toMatch(/#4 .*\n.*conflicts.*src\/shipping\.js/)
  expect(section('Flaky')).toBe('Flaky\n  test.the warehouse answers in time')
  expect(section('The log of main').match(/#\d/g)).toEqual(['#6', '#5', '#2', '#1'])
  expect(stdout).not.toContain('\x1b')

  const page = readFileSync(new URL(/file:\S+/.exec(section('What the authors saw'))[0]), 'utf8')
  const thread = number => page.split('<section').find(part => part.includes(`id="pull-${number}"`))
  expect(page).toMatch(/class="train"[^]*Recent ejections/)
  expect(thread(3)).toMatch(/Ejected[^]*a coupon lowers the price[^]*tested together with[^\n]*#2/)
  expect(thread(4)).toMatch(/<code>src\/shipping.js<\/code>, changed by <a[^>]*>#1<\/a>\./)
  expect(thread(6)).toMatch(/Landed[^]*the warehouse answers in time/)

  // The README shows this train. A box of its picture is named after its pull requests, and coloured by their first run.
  const readme = readFileSync('README.md', 'utf8')
  const boxes = [...readme.matchAll(/p([\d_]+)\[.*?\]:::(\w+)/g)]
  expect(boxes).toHaveLength(5)
  for (const [, ids, colour] of boxes) {
    const run = `on #${ids.replaceAll('_', ' + #')}`
    expect(stdout).toContain(colour === 'passed' ? `passed ${run}.` : `failed ${run}:`)
  }
  const markdown = new MarkdownIt()
  const textOf = html => html.replace(/<.*?>/g, '').trim()
  const quoted = /^> \*\*❌[^]*?\n\n/m.exec(readme)[0].match(/(?<=^> ).+/gm)
  for (const line of quoted) expect(textOf(thread(3))).toContain(textOf(markdown.render(line)))
})

test.each([
  [{}, '\x1b[32mlanded\x1b[0m'],
  [{NO_COLOR: '1'}, 'landed']
])('on a terminal the panel stays below the lines, with %j', (env, landed) => {
  const written = []
  const screen = new Screen({isTTY: true, columns: 6, rows: 24, write: text => written.push(text)}, env)
  screen.show([{text: 'too long'}])
  screen.print('landed', 'green')
  expect(written).toEqual(['too l\n', `\x1b[1A\x1b[J${landed}\ntoo l\n`])
})
