import {afterEach} from '@jest/globals'
import {allPermissions, startSandbox, type RepoOptions, type Sandbox} from '../../sandbox/index.js'

export const CI = `
name: CI
on:
  workflow_dispatch:
    inputs: {nonce: {}}
jobs:
  lint: {steps: [{run: 'true'}]}
  unit: {steps: [{run: 'true'}]}
  report: {needs: unit, steps: [{run: 'true'}]}
`

const open: Sandbox[] = []
afterEach(() => Promise.all(open.splice(0).map(github => github.close())))

export function workflows(files: Record<string, string>) {
  return Object.fromEntries(Object.entries(files).map(([name, text]) => [`.github/workflows/${name}`, text]))
}

export async function setUp(options: RepoOptions = {}) {
  const github = await startSandbox()
  open.push(github)
  const files = {'a.txt': 'one\n', ...workflows({'ci.yml': CI}), ...options.files}
  const repo = github.createRepo('acme/app', {...options, files})
  const token = repo.jobToken(allPermissions('write'))

  /** `spec` is a method and a path below the repository. */
  async function rest(spec: string, body?: object, as = token, headers = {}) {
    const [method, path = ''] = spec.split(' ')
    const url = path === '/graphql' ? github.url + path : `${github.url}/repos/acme/app${path}`
    const init = {method, body: JSON.stringify(body), headers: {authorization: `token ${as}`, ...headers}}
    const response = await github.fetch(url, {...init, redirect: 'manual'})
    const text = await response.text()
    return {status: response.status, headers: response.headers, body: text ? JSON.parse(text) : undefined}
  }
  const graphql = async (query: string, as = token) => (await rest('POST /graphql', {query}, as)).body
  return {github, repo, token, rest, graphql}
}
