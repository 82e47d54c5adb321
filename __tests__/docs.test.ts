import {existsSync, readdirSync, readFileSync} from 'node:fs'
import {dirname, join} from 'node:path'
import {expect, test} from '@jest/globals'
import {REASON_CODES} from '../src/train/model.js'

const read = file => readFileSync(file, 'utf8')
const pages = readdirSync('docs').flatMap(file => (file.endsWith('.md') ? [`docs/${file}`] : []))
const anchorsOf = page =>
  [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-')
  )

test("the README's workflow is the example that the tests run", () => {
  expect(read('README.md')).toContain(read('examples/merge-train.yml'))
})

test("the README's figures are those of the benchmark's flaky workload", () => {
  const rowsOf = text => [...text.matchAll(/^\| [^|]+ \| (\d.*) \|$/gm)].map(([, cells]) => cells.split(' | '))
  const [flaky] = /^\| `flaky` \| Mean[^]*?\n\n/m.exec(read('docs/performance.md'))
  const withoutPercentile = rowsOf(flaky).map(cells => cells.toSpliced(1, 1))
  const quoted = rowsOf(read('README.md'))
  expect(quoted).toHaveLength(4)
  expect(withoutPercentile).toEqual(expect.arrayContaining(quoted))
})

test('the README lists every page', () => {
  expect(pages.filter(page => !read('README.md').includes(`(${page})`))).toEqual([])
})

test.each(['README.md', 'CONTRIBUTING.md', ...pages])('the links of %s lead somewhere', page => {
  const links = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)]
  const broken = links.filter(([, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page
    return !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor))
  })
  expect(broken.map(([link]) => link)).toEqual([])
})

const sources = readdirSync('src', {recursive: true}).filter(file => file.endsWith('.ts'))
const source = sources.map(file => read(`src/${file}`)).join('\n')

test('every page that the source or its messages name exists', () => {
  const named = [...new Set(source.match(/\bdocs\/[\w-]+\.md/g))]
  expect(named).toContain('docs/policy.md')
  expect(named.filter(page => !pages.includes(page))).toEqual([])
})

test('the table of reasons has every reason once, and nothing else', () => {
  const [table] = /^## Reasons$[^]*?^## /m.exec(read('docs/troubleshooting.md'))
  const codes = table.match(/^\| `.*? \|/gm).flatMap(cell => cell.match(/[a-z-]+/g))
  expect(codes.sort()).toEqual([...REASON_CODES].sort())
})

test('the manual explains every error code', () => {
  const errors = [...source.matchAll(/\bcode: '([a-z-]+)',\s+(?:message|hint)\b/g)].map(([, name]) => name)
  const manual = pages.map(read).join('\n')
  expect(errors).toContain('policy-missing')
  expect([...new Set(errors)].filter(name => !manual.includes(`\`${name}\``))).toEqual([])
})
