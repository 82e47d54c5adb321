/** Checks what `Depends-On`, upstream pins, version stamps and union merges need. */
import {declaredBy} from '../../../github/dependencies/linked-pulls.js'
import {
  pinFieldsOf,
  POLICY_PATH,
  type UpstreamConfig,
  type Field,
  type Policy,
  type Stamp
} from '../../../policy/policy.js'
import {
  describeForeignValue,
  describeMissingField,
  valueIn,
  placeCountOf,
  valuesIn
} from '../../../train/edits/fields.js'
import {readerOf} from '../../../train/reads.js'
import {newestSectionIn, parseVersion} from '../../../train/edits/versions.js'
import type {Checkout} from '../../analysis/checkout.js'
import {finding, quote, quoteAll, type Finding} from '../../analysis/diagnostic.js'
import type {Installation} from '../../analysis/installation.js'
import type {Settings} from '../repo-settings.js'
import {usesAction} from '../../analysis/heuristics.js'
import {stepsOf} from '../../../workflow/parse.js'

const POLICY = {file: POLICY_PATH}
const VERSION_HEADING = /^[#=[ v]*\d+\.\d+\.\d+/m
const DISAGREEMENT_HINT = 'Correct that file, or make sure that "pattern" and "matches" find the right places.'
const LOCK_FILE = /[.-]lock(\.\w+)?$|shrinkwrap\.json$|Package\.resolved$/
const TEMPLATE = /^(\.github\/|docs\/)?pull_request_template(\.\w+|\/[^/]+)?$/i

const valueOf = (checkout: Checkout, field: Field): string | undefined =>
  valueIn(checkout.text(field.path) ?? '', field)

/** Says which of a field's places does not hold `current`, if one does not. */
function disagreement(checkout: Checkout, field: Field, current: string | undefined): string | undefined {
  const own = valuesIn(checkout.text(field.path) ?? '', field).slice(0, placeCountOf(field))
  const foreign = own.find(value => value !== current)
  return current && foreign && `${field.path} ${describeForeignValue(foreign, current)}`
}

function* checkStamp(checkout: Checkout, {versions, changelog}: Stamp): Generator<Finding> {
  const values = versions.map(field => valueOf(checkout, field))
  const hint = 'Correct that file, or "stamp" in the policy.'
  for (const [index, field] of versions.entries()) {
    const [place, value] = [{file: field.path}, values[index]]
    const cause = disagreement(checkout, field, values[0])
    if (!value || (index === 0 && !parseVersion(value))) {
      const what = value ? `holds ${value}, which is not three numbers` : describeMissingField(field)
      yield finding('error', 'stamp-failed', place, `Nothing can be stamped: ${field.path} ${what}.`, hint)
    } else if (cause) {
      yield finding('error', 'stamp-disagrees', place, `Nothing can be stamped: ${cause}.`, DISAGREEMENT_HINT)
    }
  }
  if (!changelog) return
  const {path, heading} = changelog
  const text = checkout.text(path)
  if (text === undefined) yield finding('error', 'stamp-failed', POLICY, `The changelog ${path} does not exist.`, hint)
  else if (VERSION_HEADING.test(text) && newestSectionIn(text, heading) < 0) {
    const message = `No heading in ${path} fits ${quote(heading)}, so new versions would go to its end.`
    yield finding('warning', 'stamp-heading', {file: path}, message, 'Set "heading" to the form that the file uses.')
  }
}

function hasPin(checkout: Checkout, pin: Field): boolean {
  if (pin.pattern !== undefined) return valueOf(checkout, pin) !== undefined
  const paths = [...(checkout.text('.gitmodules') ?? '').matchAll(/^\s*path\s*=\s*"?(.*?)"?\s*$/gm)]
  return paths.some(([, path]) => path === pin.path)
}

/** The lock files that hold a commit, and are not among the pin's `fields`. */
function lockFilesNaming(checkout: Checkout, commit: string, fields: Field[]): string[] {
  const others = checkout.facts.paths.filter(path => LOCK_FILE.test(path) && !fields.some(field => field.path === path))
  return others.filter(path => checkout.text(path)?.includes(commit))
}

function* checkUpstream(checkout: Checkout, {gates}: Policy, config: UpstreamConfig): Generator<Finding> {
  const {repository, pin, preview} = config
  if (!pin) return
  const fields = pinFieldsOf(config)
  // A submodule's commit is not in the work tree, so beside one the files are only compared with each other.
  const inFiles = fields.filter(({pattern}) => pattern !== undefined)
  const current = inFiles[0] && valueOf(checkout, inFiles[0])
  for (const field of fields) {
    const cause = inFiles.includes(field) && disagreement(checkout, field, current)
    if (!hasPin(checkout, field)) {
      const message = `The pin of ${repository} cannot be set: ${field.path} ${describeMissingField(field)}.`
      yield finding('error', 'pin-failed', POLICY, message, 'Correct that file, or "upstreams" in the policy.')
    } else if (cause) {
      const message = `The pins of ${repository} disagree: ${cause}.`
      yield finding('warning', 'pin-disagrees', {file: field.path}, message, DISAGREEMENT_HINT)
    }
  }
  for (const path of current ? lockFilesNaming(checkout, current, fields) : []) {
    const message = `${quote(path)} names the pinned commit of ${repository} too, and the train would leave it behind.`
    yield finding('warning', 'pin-elsewhere', {file: path}, message, 'Add it to "also-in" of that upstream.')
  }
  if (!fields.some(({path}) => gates.some(gate => readerOf(gate, gates)(path)))) {
    const message = `No gate reads ${pin.path}, so a new pin of ${repository} would land with no run.`
    yield finding('warning', 'pin-unread', POLICY, message, 'Take it out of "paths-ignore".')
  }
  if (preview) {
    const message = `A preview runs unmerged code of ${repository} with the secrets of this repository.`
    yield finding('note', 'preview-secrets', POLICY, message, 'Keep "preview" only if you trust its writers with them.')
  }
}

function* checkTokens(policy: Policy, installed: Installation | undefined): Generator<Finding> {
  const steps = installed ? stepsOf(installed.workflow) : []
  const coversOnlyThisRepository = steps.some(
    step => usesAction(step, 'actions/create-github-app-token') && !step.with.owner && !step.with.repositories
  )
  if (policy.upstreams.length > 0 && (!installed?.app || coversOnlyThisRepository)) {
    const names = quoteAll(policy.upstreams.map(({repository}) => repository))
    const message = `The train's token belongs to this repository alone, so it can read ${names} only if public.`
    const hint = 'For a private upstream use an App token, and name that under "repositories" where the token is made.'
    yield finding('note', 'upstream-token', POLICY, message, hint)
  }
  if (policy.rideBehindFixerMs !== undefined && !installed?.app) {
    const message =
      'GITHUB_TOKEN cannot merge past a failed required check, so a rider would be tested and then refused.'
    const hint = 'Land with an App that may bypass the rule, or remove "ride-behind-fixer".'
    yield finding('warning', 'rider-refused', POLICY, message, hint)
  }
}

/** A sample `Depends-On` line in a pull request template ends up in every description whose author leaves it in. */
function* checkTemplates(checkout: Checkout): Generator<Finding> {
  for (const file of checkout.facts.paths.filter(path => TEMPLATE.test(path))) {
    const {refs, flaws} = declaredBy({body: checkout.text(file) ?? '', url: 'https://github.com'}, '')
    if (refs.length + flaws.length === 0) continue
    const message = `The "Depends-On" line of ${quote(file)} counts as a dependency of every pull request that keeps it.`
    yield finding('warning', 'template-depends-on', {file}, message, 'Put the example inside <!-- and -->.')
  }
}

export function* checkDependencies(checkout: Checkout, policy: Policy, installed?: Installation): Generator<Finding> {
  if (policy.stamp) yield* checkStamp(checkout, policy.stamp)
  for (const upstream of policy.upstreams) yield* checkUpstream(checkout, policy, upstream)
  yield* checkTokens(policy, installed)
  yield* checkTemplates(checkout)
  if (policy.landVia === 'api' && /^[^#\n]*\smerge=union\b/m.test(checkout.text('.gitattributes') ?? '')) {
    const message = "GitHub's own merge ignores merge=union, so pull requests still conflict in those files."
    const hint = 'Set "land-via: push" to have it honoured.'
    yield finding('note', 'union-ignored', {file: '.gitattributes'}, message, hint)
  }
}

/** Whether the train can move a pull request's branch, as a restack or a pin needs. */
export function* checkHeadMoves({baseRules}: Settings, policy: Policy, installed?: Installation): Generator<Finding> {
  const hasPins = policy.upstreams.some(({pin}) => pin)
  const hasChecks = baseRules?.checks.some(name => name.toLowerCase() !== 'merge-train')
  if (installed?.app || policy.landVia === 'push' || !hasChecks || !(hasPins || policy.mergeMethod !== 'merge')) return
  const what = hasPins ? 'set a pin or restack a stacked pull request' : 'restack a stacked pull request'
  const message = `A push with GITHUB_TOKEN starts no required check, so the train asks the author to ${what}.`
  yield finding(hasPins ? 'warning' : 'note', 'head-moves-manual', {}, message, 'With an App token it does so itself.')
}
