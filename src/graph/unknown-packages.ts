/** Finds the names in `packages` that match no member, from the manifests alone. */
import type {Gate} from '../policy/policy.js'
import type {Repo} from '../ports.js'
import {Facts} from './facts.js'
import {kindOf} from './file-kinds.js'
import {Workspace} from './packages/workspace.js'
import {FOR_PACKAGES} from './project.js'

export async function findUnknownPackages(
  repo: Pick<Repo, 'files' | 'readBlobs'>,
  tree: string,
  gates: readonly Gate[]
): Promise<{gate: string; name: string}[]> {
  const manifests = (await repo.files(tree)).filter(file => FOR_PACKAGES.includes(kindOf(file)))
  const facts = await Facts.open(repo)
  await facts.load(manifests)
  const workspace = new Workspace(manifests, facts)
  return gates.flatMap(({name: gate, packages = []}) =>
    packages.filter(name => workspace.find(name).length === 0).map(name => ({gate, name}))
  )
}
