/** Reads what `init` can learn from GitHub: the default branch, and what the repository enforces on it. */
import type {Checkout} from '../analysis/checkout.js'
import {installationOf} from '../analysis/installation.js'
import type {DoctorOptions} from '../doctor/doctor.js'
import {SettingsReader, type Settings} from '../doctor/repo-settings.js'

export interface Answers {
  /** With the base that GitHub named, if it did. */
  checkout: Checkout
  repository?: string
  settings?: Settings
  /** Why the required checks are not known. */
  whyUnknown?: string
}

export async function askGitHub(local: Checkout, options: DoctorOptions): Promise<Answers> {
  const {offline, token, apiUrl, repository = local.facts.repository} = options
  const own = installationOf(local)?.base
  const without = (whyUnknown: string): Answers => ({
    checkout: own ? local.withBase(own) : local,
    repository,
    whyUnknown
  })
  if (offline) return without('init ran offline')
  if (!token) return without('no GH_TOKEN')
  if (!repository) return without('the remote "origin" names no repository')
  const reader = new SettingsReader({token, apiUrl, repository})
  const defaultBranch = await reader.fetchDefaultBranch()
  if (!defaultBranch) return without(reader.unchecked.map(({message}) => message).join(' '))
  const base = own ?? defaultBranch
  const settings = await reader.read(base, {gates: []})
  return {checkout: local.withBase(base), repository, settings, whyUnknown: settings.whyChecksUnknown}
}
