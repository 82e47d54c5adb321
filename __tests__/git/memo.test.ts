import {mkdtempSync, rmSync, statSync, truncateSync} from 'node:fs'
import {tmpdir} from 'node:os'
import {join} from 'node:path'
import {afterAll, expect, test} from '@jest/globals'
import {Memo} from '../../src/git/memo.js'

const folder = mkdtempSync(join(tmpdir(), 'memo-'))
afterAll(() => rmSync(folder, {recursive: true}))

test('a later step gets the answers of an earlier one, but for the one that a kill cut short', async () => {
  const file = join(folder, 'memo.jsonl')
  const ask = (question: string, answer: string) => new Memo(file).of([question], async () => answer)
  await ask('a', 'two\nlines')
  await ask('b', 'first')
  truncateSync(file, statSync(file).size - 2)
  const answers = [await ask('a', 'second'), await ask('b', 'second'), await ask('b', 'third')]
  expect(answers).toEqual(['two\nlines', 'second', 'second'])
})

test('a failure is not kept', async () => {
  const memo = new Memo()
  await expect(memo.of(['a'], () => Promise.reject(new Error('offline')))).rejects.toThrow('offline')
  expect(await memo.of(['a'], async () => 'online')).toBe('online')
})
