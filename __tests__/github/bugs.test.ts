/** The client tells a bug of ours from an outage of GitHub's. */
import {expect, test} from '@jest/globals'
import {z} from 'zod'
import {TrainError} from '../../src/errors.js'
import {Api} from '../../src/github/api/client.js'

function setUp(answer: () => unknown) {
  const sent: unknown[] = []
  const fetch = async (url: unknown) => {
    sent.push(url)
    return Response.json(answer())
  }
  const clock = {nowMs: () => 0, sleep: async () => {}, nonce: () => ''}
  return {sent, api: new Api({token: 't', repository: 'acme/app', apiUrl: 'http://127.0.0.1:1', clock, fetch})}
}

test('an exception in reading a reply is neither retried nor called an outage', async () => {
  const {api, sent} = setUp(() => ({}))
  const faulty = z.unknown().transform(reply => reply.missing.field)
  await expect(api.get('GET /pulls', {}, faulty)).rejects.toBeInstanceOf(TypeError)
  await expect(api.write('POST /issues', {}, faulty)).rejects.toBeInstanceOf(TypeError)
  expect(sent).toHaveLength(2)
})

test('a query that GitHub cannot run is a bug', async () => {
  const {api, sent} = setUp(() => ({errors: [{message: "Field 'x' doesn't exist", locations: [{line: 1, column: 2}]}]}))
  await expect(api.query('{x}', {}, z.unknown())).rejects.not.toBeInstanceOf(TrainError)
  expect(sent).toHaveLength(1)
})

test.each([
  ['a query that times out', () => ({data: null, errors: [{message: 'Something went wrong'}]})],
  [
    'a broken connection',
    () => {
      throw new TypeError('fetch failed')
    }
  ]
])('%s is an outage', async (_, answer) => {
  await expect(setUp(answer).api.query('{x}', {}, z.unknown())).rejects.toThrow('[github-unavailable]')
})
