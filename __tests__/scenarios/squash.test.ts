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

test.each([
  [
    'refuses',
    {errors: [{type: 'FORBIDDEN', message: 'Resource not accessible by integration'}], data: {repository: null}}
  ],
  ['gives null for', {data: {repository: {squashMergeCommitMessage: null}}}],
  ['fails on', {errors: [{message: 'Something went wrong'}]}]
])('entries land, with no hidden text, if GitHub %s the setting', async (_, body) => {
  const train = await squashing('repository', {squashTitle: 'PR_TITLE', squashMessage: 'BLANK'})
  const withheld = train.github.intercept(/squashMergeCommitMessage/, {fail: {status: 200, body}, times: Infinity})
  train.open('a', {body: BODY})
  train.open('b', {body: 'Plain.'})
  await train.queue('a', 'b').drain()
  const messages = train.repo.log().map(({message}) => message.trim())
  expect(messages.slice(0, 2)).toEqual(['Add b (#2)', 'Add a (#1)\n\nBecause.'])
  expect(withheld.hits).toBeGreaterThan(0)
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
    '> a\n\n- b\n\n| c |\n| - |'
  ],
  ['a comment inside other HTML', '<details>\n<!-- x -->\nOne\n</details>', 'One'],
  ['what a browser takes for a comment', 'a<?x y?> b<!X y> c<![CDATA[y]]>', 'a b c'],
  ['a comment that is nested too deep to be lexed', `${'>'.repeat(200)}<!--x-->`, ''],
  ['a comment, but not the same text in code', '`<!-- x -->` <!-- x -->', '`<!-- x -->`'],
  ['a definition that nothing uses', 'See [it].\n\n[//]: # (x)\n[y]:\n  #z\n[It]: /a', 'See [it](/a).'],
  ['the title of a link', '1. See [it](/a "x")\n   - *now*\n2. `b`', '1. See [it](/a)\n   - *now*\n2. `b`'],
  ['the label and title of a definition', 'See [it][x].\n\n[x]: /a\n  "y"', 'See [it](/a).'],
  ['a definition within a quotation', '> a\n>\n> [//]: # (x)', '> a'],
  ['a link with no text', 'a[](/x)[<b></b>](/y)[\u200B](/z)', 'a'],
  ['a command in an address', '[a](</[skip ci]>)', '[a](/%5Bskip%20ci%5D)'],
  ['an address that makes no link', '[a](javascript:x "y")\n\n[b]: data:z', 'a'],
  ['an image', 'a ![x](/b.png "y") [![z](/c.svg)](/d)<img alt="x">', 'a'],
  ['an attribute', '<p title="x > y">a</p><p>b <a href=\'>z\'>c</a></p>', 'a b c'],
  ['an attribute that spans paragraphs', 'a\n\n<div title="\n\nx\n\n<div ">b', 'a\n\nb'],
  ['an unknown tag', `a <skip ci>b\n${PAT}`, `a b\n${PAT}`],
  ['an element that is not shown', 'a<svg><svg></svg>x</svg>b\n\n<video>\n\ny\n\n</video>\n\nc', 'ab\n\nc'],
  ['what follows the language of a code block', '```js [skip ci]\na < b\n```', '```js\na < b\n```'],
  ['the source of a diagram', 'a\n\n```mermaid\n%% x\n```', 'a'],
  ['a surplus cell', '| a |\n| - |\n| b | x |', '| a |\n| - |\n| b |'],
  ['an unused footnote', 'a[^1] `[^2]`\n[^1]: b <!--x-->c\n[^2]: x y\n\n    z\n\n[^1]: x', 'a[^1] `[^2]`\n\n[^1]: b c'],
  ['an invisible entity', '<p>it&#39;s&#x202E;</p>', "it's"],
  ['an invisible character', 'a\u202Eb\u{E0041}\u001Bc', 'abc']
])('%s is taken out of a description', (_, body, visible) => {
  expect(visibleMarkdown(body)).toBe(visible)
})

test.each([
  '```html\n<!-- x -->\n\n\n[//]: # (y)\n```',
  'One\n\n    <!-- x -->',
  'a \\<!-- x -->',
  'a <!-- b',
  'a\n[b]: c',
  'Why\n===\nBecause [it](https://example.com/a_b?c=d&e) &amp; <https://example.com> say "so".',
  '## Done\n* [x]   one\n\n* [ ] two\n\n3) three\n\n|a|b|\n|:-|-:|\n|1|2|\n\n***',
  'Signed-off-by: bot <1+bot[bot]@example.com>\nThanks 👩‍💻 ❤️'
])('what a reader sees of %j stays', body => expect(visibleMarkdown(body)).toBe(body))

test('emphasis of any depth does not overflow the stack', () => {
  expect(visibleMarkdown(`a ${'*'.repeat(30_000)}x${'*'.repeat(30_000)}`)).toMatch(/^a \*+$/)
})
