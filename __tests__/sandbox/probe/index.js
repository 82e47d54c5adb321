import {readFileSync, writeFileSync} from 'node:fs'
import * as core from '@actions/core'
import {context, getOctokit} from '@actions/github'

const token = core.getInput('token')
const {data} = await getOctokit(token).rest.repos.get(context.repo)
core.setOutput('repository', `${data.full_name}\n${process.env.GITHUB_WORKFLOW_REF}`)
await core.summary.addRaw('All aboard').write()
core.warning('two\nlines', {title: 'a, b'})
console.log('a title ##[error]smuggled\n::stop-commands::hush\n::error::unheard\n::hush::')

const name = core.getInput('artifact')
if (name) {
  const {default: client} = await import('@actions/artifact')
  writeFileSync('state.json', '{"sequence":1}')
  const {id, digest} = await client.uploadArtifact(name, ['state.json'], '.')
  const {owner: repositoryOwner, repo: repositoryName} = context.repo
  const findBy = {token, workflowRunId: context.runId, repositoryOwner, repositoryName}
  const {digestMismatch} = await client.downloadArtifact(id, {path: 'rest', findBy, expectedHash: `sha256:${digest}`})
  await client.downloadArtifact(id, {path: 'twirp'})
  core.setOutput(
    'copies',
    [readFileSync('rest/state.json'), readFileSync('twirp/state.json'), digestMismatch].join(' ')
  )
  await client.uploadArtifact(name, ['state.json'], '.').catch(error => core.setOutput('again', error.message))
}
