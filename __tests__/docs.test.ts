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

test('the manual explains every error code and reason', () => {
  const files = readdirSync('src', {recursive: true}).filter(file => file.endsWith('.ts'))
  const source = files.map(file => read(`src/${file}`)).join('\n')
  const errors = [...source.matchAll(/\bcode: '([a-z-]+)',\s+(?:message|hint)\b/g)].map(([, name]) => name)
  const manual = pages.map(read).join('\n')
  expect(errors).toContain('policy-missing')
  expect([...new Set([...errors, ...REASON_CODES])].filter(name => !manual.includes(`\`${name}\``))).toEqual([])
})
