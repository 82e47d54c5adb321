/** Chooses the GitHub that the live run talks to. This is the only place that knows a default. */
import type {GitHubEnvironment} from '../../src/cli/environment.js'
import {TrainError} from '../../src/errors.js'
import type {Address} from './client.js'

export function addressOf(repository: string, {token, apiUrl, serverUrl}: GitHubEnvironment): Address {
  // Otherwise one host would be found empty, and another be pushed to.
  if (!apiUrl !== !serverUrl) {
    const message = 'Only one of GITHUB_API_URL and GITHUB_SERVER_URL is set.'
    throw new TrainError({code: 'live-address', message, hint: 'Set both, or for github.com neither.'})
  }
  if (!token) {
    const hint = 'Set GITHUB_TOKEN to a token of an admin of the repository.'
    throw new TrainError({code: 'live-no-token', message: 'There is no token.', hint})
  }
  return {repository, token, apiUrl: apiUrl ?? 'https://api.github.com', serverUrl: serverUrl ?? 'https://github.com'}
}
