import {expect, test} from '@jest/globals'
import {addressOf} from '../../scripts/live/address.js'

const LOOPBACK = 'http://127.0.0.1:1'

test.each([{apiUrl: LOOPBACK}, {serverUrl: LOOPBACK}])(
  'one address is never paired with the default of the other: %j',
  given => {
    expect(() => addressOf('acme/scratch', {token: 't', ...given})).toThrow('[live-address]')
  }
)

test('it needs a token', () => {
  expect(() => addressOf('acme/scratch', {apiUrl: LOOPBACK, serverUrl: LOOPBACK})).toThrow('[live-no-token]')
})
