import {expect, test} from '@jest/globals'
import {visibleMarkdown} from '../../src/text/visible-markdown.js'
import {startTrain} from '../support/train.js'

const PAT = 'Co-authored-by: Pat Example <pat@example.com>'
const REVIEWER = 'Co-authored-by: reviewer <reviewer@github.localhost>'
const BODY = '<!-- Say why. [skip ci] -->\r\nBecause.\r\n'

const squashing = (style, settings = {}) =>
  startTrain({policy: {'merge-method': 'squash', 'squash-message': style}, ...settings})
const lastMessage = train => train.repo.log()[0].message.trim()

test.each([
  ['title', {}, ''],
  ['title-and-description', {}, 'Because.\n\n'],
  ['repository', {squashTitle: 'PR_TITLE', squashMessage: 'PR_BODY'}, 'Because.\n\n'],
  ['repository', {squashTitle: 'PR_TITLE', squashMessage: 'BLANK'}, '']
])('a squash by %s %j credits co-authors once, and has no hidden text', async (style, settings, description) => {
  const train = await squashing(style, settings)
  const pull = train.open('a', {body: BODY})
  pull.commit({'1.md': ''}, {message: `Pair on it\n\n${PAT}`})
  pull.commit({'2.md': ''}, {message: 'Again\n\nco-authored-by: Pat <PAT@example.com>', as: 'reviewer'})
  train.repo.commit('main', {'news.md': ''})
  pull.commit({}, {merge: 'main', as: 'admin'})
  await train.queue('a').drain()
  expect(lastMessage(train)).toBe(`Add a (#1)\n\n${description}${PAT}\n${REVIEWER}`)
})

test("a description's trailers and the co-authors make one paragraph, and a hidden one is left out", async () => {
  const train = await squashing('title-and-description')
  const body = `Reviewed-by: Ann <ann@example.com>\n<!--\nCo-authored-by: Eve <eve@example.com>\n-->`
  train.open('a', {body}).commit({'1.md': ''}, {message: `Pair on it\n\n${PAT}`})
  await train.queue('a').drain()
  expect(lastMessage(train)).toBe(`Add a (#1)\n\nReviewed-by: Ann <ann@example.com>\n${PAT}`)
})

test('a stacked pull request does not credit the authors of the one below it', async () => {
  const train = await squashing('title')
  train.open('a').commit({'1.md': ''}, {message: `Pair on it\n\n${PAT}`, as: 'reviewer'})
  train.open('b', {base: 'a'})
  await train.queue('a', 'b').drain()
  expect(
    train.repo
      .log()
      .slice(0, 2)
      .map(({message}) => message.trim())
  ).toEqual(['Add b (#2)', `Add a (#1)\n\n${PAT}\n${REVIEWER}`])
})

test('a co-author past the first hundred commits is credited', async () => {
  const train = await squashing('title')
  const pull = train.open('a')
  for (let count = 0; count < 100; count++) pull.commit({'1.md': `${count}`})
  pull.commit({'1.md': ''}, {message: `Pair on it\n\n${PAT}`})
  await train.queue('a').drain()
  expect(lastMessage(train)).toBe(`Add a (#1)\n\n${PAT}`)
})

test.each([
  ['a comment in a line', 'One <!-- x --> two <!-- y -->', 'One  two'],
  ['a comment over several paragraphs', 'One\n\n<!-- x\n\n```\ny\n-->\n\nTwo', 'One\n\nTwo'],
  ['a comment that never ends', 'One\n\n<!-- x\n\ny', 'One'],
  [
    'a comment in a quotation, a list and a table',
    '> a<!--x-->\n\n- b<!--\n  y-->\n\n|c<!--z-->|\n|-|',
    '> a\n\n- b\n\n|c|\n|-|'
  ],
  ['a comment inside other HTML', '<details>\n<!-- x -->\nOne\n</details>', '<details>\nOne\n</details>'],
  ['what a browser takes for a comment', 'a<?x y?> b<!X y> c<![CDATA[y]]>', 'a b c'],
  ['a comment that is nested too deep to be lexed', `${'>'.repeat(200)}<!--x-->`, '>'.repeat(200)],
  ['a comment, but not the same text in code', '`<!-- x -->` <!-- x -->', '`<!-- x -->`'],
  ['a definition that nothing uses', 'See [it].\n\n[//]: # (x)\n[y]:\n  #z\n[It]: /a', 'See [it].\n\n[It]: /a']
])('%s is taken out of a description', (_, body, visible) => {
  expect(visibleMarkdown(body)).toBe(visible)
})

test.each([
  '```html\n<!-- x -->\n\n\n[//]: # (y)\n```',
  'One\n\n    <!-- x -->',
  'a \\<!-- x -->',
  'a <!-- b',
  'a\n[b]: c'
])('what a reader sees of %j stays', body => expect(visibleMarkdown(body)).toBe(body))
