/** Detects Renovate and Dependabot by their configuration files. */
import type {Checkout} from './checkout.js'

export interface Bot {
  login: string
  /** Its configuration file. */
  file: string
}

const FILES = {
  'dependabot[bot]': ['.github/dependabot.yml', '.github/dependabot.yaml'],
  'renovate[bot]': [
    'renovate.json',
    'renovate.json5',
    '.github/renovate.json',
    '.github/renovate.json5',
    '.renovaterc',
    '.renovaterc.json',
    '.renovaterc.json5'
  ]
}

/** The dependency bots that a repository has set up. */
export function botsOf(checkout: Checkout): Bot[] {
  return Object.entries(FILES).flatMap(([login, files]) => {
    const file = files.find(each => checkout.bytes(each))
    return file ? [{login, file}] : []
  })
}
