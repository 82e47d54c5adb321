/** Detects CI systems other than Actions, and other merge queues, by their configuration files. */
import type {Checkout} from './checkout.js'

export interface OtherCi {
  name: string
  files: RegExp
  /** How its checks are called. */
  checks?: RegExp
  /** A pattern for all its checks, where they have the same names on a branch and on a pull request. */
  pattern?: string
}

export interface OtherQueue {
  name: string
  files: RegExp
  /** What the file holds if the tool merges. Absent if merging is all that the tool does. */
  merges?: RegExp
}

const CI_SYSTEMS: OtherCi[] = [
  {name: 'Buildkite', files: /^(\.buildkite\/.+|buildkite\.ya?ml)$/, checks: /^buildkite\//, pattern: 'buildkite/*'},
  {name: 'CircleCI', files: /^\.circleci\/config\.ya?ml$/, checks: /^ci\/circleci/, pattern: 'ci/circleci*'},
  {name: 'Jenkins', files: /^(\.?ci\/|\.?jenkins\/)?Jenkinsfile[^/]*$/, checks: /jenkins/i},
  {name: 'Azure Pipelines', files: /^(\.?azure-pipelines[^/]*(\/[^/]+)?|\.vsts-ci)\.ya?ml$/},
  {name: 'Travis CI', files: /^\.travis\.yml$/, checks: /travis/i},
  {name: 'AppVeyor', files: /^\.?appveyor\.ya?ml$/, checks: /appveyor/i},
  {name: 'Cirrus CI', files: /^\.cirrus\.(ya?ml|star)$/},
  {name: 'Drone', files: /^\.drone\.(ya?ml|star|jsonnet)$/, checks: /\/drone\b/},
  {name: 'Woodpecker', files: /^\.woodpecker(\/[^/]+)?\.ya?ml$/, checks: /^ci\/woodpecker/},
  {name: 'Semaphore', files: /^\.semaphore\/semaphore\.ya?ml$/, checks: /^ci\/semaphoreci/},
  {name: 'GitLab CI', files: /^\.gitlab-ci\.ya?ml$/, checks: /^ci\/gitlab/},
  {name: 'TeamCity', files: /^\.teamcity\/settings\.kts$/, checks: /teamcity/i},
  {name: 'Bitrise', files: /^bitrise\.ya?ml$/, checks: /^ci\/bitrise/},
  {name: 'Cloud Build', files: /^cloudbuild\.ya?ml$/},
  {name: 'Zuul', files: /^\.?zuul(\.d\/[^/]+)?\.ya?ml$/}
]

const QUEUES: OtherQueue[] = [
  {
    name: 'Mergify',
    files: /^(\.mergify|\.mergify\/config|\.github\/mergify)\.ya?ml$/,
    merges: /queue|\bmerge:|extends:/
  },
  {name: 'Kodiak', files: /^(\.github\/)?\.kodiak\.toml$/},
  {name: 'bors', files: /^(\.github\/)?(rust-)?bors\.toml$/},
  {name: 'Aviator', files: /^\.aviator\/config\.ya?ml$/},
  {name: 'Bulldozer', files: /^\.bulldozer(\.v1)?\.ya?ml$/},
  {name: 'Trunk', files: /^\.trunk\/trunk\.ya?ml$/, merges: /^merge:/m}
]

export type Found<Tool> = Tool & {file: string}

function find<Tool extends {files: RegExp}>({facts}: Checkout, tools: Tool[]): Found<Tool>[] {
  return tools.flatMap(tool => {
    const file = facts.paths.find(path => tool.files.test(path))
    return file ? [{...tool, file}] : []
  })
}

export const otherCiOf = (checkout: Checkout): Found<OtherCi>[] => find(checkout, CI_SYSTEMS)

export const otherQueuesOf = (checkout: Checkout): Found<OtherQueue>[] =>
  find(checkout, QUEUES).filter(({merges, file}) => merges?.test(checkout.text(file) ?? '') ?? true)

/** The CI system that reports a check of this name, if the name tells. */
export const ciReporting = (check: string): OtherCi | undefined => CI_SYSTEMS.find(({checks}) => checks?.test(check))
