/** Warns of a name in a gate's `packages` that the base does not have, which would only show as needless runs. */
import {NOTICES} from '../messages/local.js'
import type {Ports} from '../ports.js'
import type {Warnings} from './warnings.js'

export async function warnAboutPackages({host, repo}: Pick<Ports, 'host' | 'repo'>, warnings: Warnings): Promise<void> {
  const base = await host.baseTip()
  const gates = (await host.policyAt(base)).gates.filter(({packages}) => packages)
  if (gates.length === 0) return
  // Imported here so that a train without this key starts faster. `webpackMode` keeps the code in the same bundle.
  const {findUnknownPackages} = await import(/* webpackMode: "eager" */ '../graph/index.js')
  for (const {gate, name} of await findUnknownPackages(repo, base, gates))
    warnings.add({code: 'package-unknown', message: NOTICES.unknownPackage(gate, name)})
}
