import {expect, test} from '@jest/globals'
import {memoryGitHub} from '../../sandbox/simulation/engine.js'

const QUERY = `
query ($size: Int!, $deep: Boolean = true) {
  repository(owner: "acme", name: "app") { pullRequests(first: $size) { nodes { number ...Lists @include(if: $deep) } } }
}
fragment Lists on PullRequest {
  labels(first: 100) { nodes { name } }
  commits(last: 4) { nodes { commit { statusCheckRollup { contexts(first: 10) { totalCount } } } } }
}`

test.each([
  [{size: 100}, 6],
  [{size: 30}, 2],
  [{size: 1}, 1],
  [{size: 100, deep: false}, 1]
])('a query with %j costs %i points, even if it finds nothing', async (variables, points) => {
  const github = memoryGitHub()
  const token = github.createRepo('acme/app', {files: {'a.txt': ''}}).jobToken({'pull-requests': 'read'})
  const request = {
    method: 'POST',
    headers: {authorization: `token ${token}`},
    body: JSON.stringify({query: QUERY, variables})
  }
  const {headers} = await github.fetch(`${github.url}/graphql`, request)
  expect([headers.get('x-ratelimit-remaining'), github.requests[0].points]).toEqual([String(1000 - points), points])
  github.verify()
})
