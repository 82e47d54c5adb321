// Writes the files that are generated from the code. With --check it writes nothing, and fails if one is stale.
import {existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync} from 'node:fs'
import {dirname} from 'node:path'
import type {Command, Option} from 'commander'
import {parse} from 'yaml'
import {z} from 'zod'
import {createProgram} from '../src/cli/program.js'
import {code, paragraphs, table} from '../src/messages/text.js'
import {POLICY_PATH} from '../src/policy/policy.js'
import {policySchema} from '../src/policy/schema.js'
import {controllerWorkflow, OWN_COPY, PLACEHOLDER} from '../src/setup/templates/controller.js'
import {runnerWorkflow} from '../src/setup/templates/runner.js'

type Schema = z.core.JSONSchema.JSONSchema

interface Manifest {
  description: string
  inputs?: Record<string, {description: string; default?: string}>
  outputs?: Record<string, {description: string}>
}

const notice = (source: string): string => `<!-- Generated from ${source} by "npm run docs". -->`
const asSchema = (value: unknown): Schema | undefined =>
  typeof value === 'object' && value ? (value as Schema) : undefined

function jsonSchema(): Schema {
  const generated = z.toJSONSchema(policySchema, {io: 'input', target: 'draft-7'})
  return {title: 'merge-train policy', description: `The policy of a merge train, in ${POLICY_PATH}.`, ...generated}
}

function typeOf(schema: Schema): string {
  const choices = schema.anyOf ?? [schema]
  // Wherever a list may stand, so may one value.
  const list = choices.find(choice => choice.type === 'array')
  if (list) return `list of ${typeOf(asSchema(list.items) ?? {}).replace(/^(string|integer|map|duration)/, '$1s')}`
  if (schema.anyOf) return choices.map(typeOf).join(' or ')
  const values = schema.enum ?? (schema.const === undefined ? undefined : [schema.const])
  if (values) return values.map(value => code(String(value))).join(', ')
  if (schema.pattern?.includes('[smhd]')) return 'duration'
  if (schema.type === 'object') return 'map'
  if (schema.type !== 'integer') return String(schema.type)
  const isCapped = schema.maximum !== undefined && schema.maximum < Number.MAX_SAFE_INTEGER
  return `integer from ${schema.minimum}${isCapped ? ` to ${schema.maximum}` : ''}`
}

/** The keys inside a key: its own, those of each item, or those of each named entry. */
function sectionOf(schema: Schema): Schema | undefined {
  return [schema, asSchema(schema.items), asSchema(schema.additionalProperties)].find(inner => inner?.properties)
}

function keySections(schema: Schema, heading: string, path = ''): string[] {
  const keys = Object.entries(schema.properties ?? {}).map(([name, value]) => ({name, key: asSchema(value) ?? {}}))
  const rows = keys.map(({name, key}) => {
    const fallback = typeof key.default === 'object' ? undefined : (key.default as string | undefined)
    const shown = fallback === undefined ? '' : code(String(fallback))
    return [code(name), typeOf(key), schema.required?.includes(name) ? 'required' : shown, key.description ?? '']
  })
  const inner = keys.flatMap(({name, key}) => {
    const section = sectionOf(key)
    return section
      ? keySections(section, `${section === key ? 'Keys of' : 'Each of'} ${code(path + name)}`, `${path + name}.`)
      : []
  })
  return [`## ${heading}`, table(['Key', 'Type', 'Default', 'Meaning'], rows), ...inner]
}

function policyPage(): string {
  return paragraphs(
    '# Policy',
    notice('src/policy/schema.ts'),
    `The train reads \`${POLICY_PATH}\` from the base branch. Only \`gates\` is required, and each gate has [one of](gates.md)
\`workflow\`, \`command\` and \`checks\`. An unknown key is an error. \`merge-train doctor --offline\` reports every mistake with its line.`,
    '```yaml\ngates:\n  test:\n    workflow: ci.yml\n    may-skip: [deploy]\n  lint:\n    command: npm ci && npm run lint\nmerge-method: squash\n```',
    `A duration has a unit: \`90s\`, \`45m\`, \`1h30m\`, \`2d\`. One value may stand for a list of one, except in \`freeze-windows\`. Editors
can complete and check the file with [the JSON Schema](../schema/merge-train.schema.json), which \`init\` names in its first line.`,
    ...keySections(jsonSchema(), 'Top level')
  )
}

function actionSection(folder: string): string {
  const {description, inputs = {}, outputs = {}} = parse(readFileSync(`.${folder}/action.yml`, 'utf8')) as Manifest
  const inputRows = Object.entries(inputs).map(([name, input]) => [
    code(name),
    input.default ? code(input.default) : '',
    input.description
  ])
  const outputRows = Object.entries(outputs).map(([name, output]) => [code(name), output.description])
  return paragraphs(
    `## ${code(PLACEHOLDER.replace('@', `${folder}@`))}`,
    description,
    table(['Input', 'Default', 'Meaning'], inputRows),
    outputRows.length > 0 && table(['Output', 'Meaning'], outputRows)
  )
}

function actionsPage(): string {
  const steps = ['build-train', 'verdict', 'land']
  const names = new Set([...steps, ...readdirSync('actions').sort()])
  return paragraphs(
    '# Actions',
    notice('the action.yml files'),
    `A tick is \`build-train\`, \`verdict\` and \`land\`, in that order, as steps of one job or as jobs of one run. If \`land\`
sets \`runs-wanted\`, a second \`build-train\` may follow it, which only saves time. The first action below is all of
that. They run only from the default branch, and need no checkout. \`OWNER/merge-train\` stands for the
address of this repository. [Getting started](getting-started.md) has the workflow around them, with its permissions.`,
    ...['', ...[...names].map(name => `/actions/${name}`)].map(actionSection)
  )
}

function optionRow({flags, description, defaultValue, argChoices}: Option): string[] {
  const choices = argChoices ? `: ${argChoices.map(choice => code(choice)).join(', ')}` : ''
  const isShown = ['string', 'number'].includes(typeof defaultValue)
  return [code(flags), isShown ? code(String(defaultValue)) : '', description + choices]
}

/** Examples are extra help text, which commander only ever writes out. */
function examplesOf(command: Command): string | undefined {
  let help = ''
  command.configureOutput({writeOut: text => (help += text)}).outputHelp()
  const lines = /^Examples:\n((?: {2}.*\n)+)/m.exec(help)?.[1]
  return lines && `\`\`\`sh\n${lines.replace(/^ {2}/gm, '')}\`\`\``
}

function commandSection(command: Command): string {
  const rows = [
    ...command.registeredArguments.map(each => [code(each.name()), '', each.description]),
    ...command.options.filter(option => !option.hidden).map(optionRow)
  ]
  return paragraphs(
    `## ${command.name()}`,
    code(`merge-train ${command.name()} ${command.usage()}`),
    command.description(),
    rows.length > 0 && table(['Argument or option', 'Default', 'Meaning'], rows),
    examplesOf(command)
  )
}

function cliPage(): string {
  const {commands} = createProgram()
  return paragraphs(
    '# Command line',
    notice('src/cli'),
    `\`merge-train\` is \`dist/cli/index.js\`, which needs only Node 20.15 or later and git. It exits with 0 when done, 1 for a bad
result, 2 for bad usage or policy, and 75 when the train is busy. With \`--json\`, standard output is only JSON.`,
    table(
      ['Command', 'Use'],
      commands.map(each => [`[${code(each.name())}](#${each.name()})`, each.summary()])
    ),
    ...commands.map(commandSection)
  )
}

const ownCi = readFileSync('.github/workflows/ci.yml', 'utf8')
const FILES = {
  'docs/policy.md': `${policyPage()}\n`,
  'docs/actions.md': `${actionsPage()}\n`,
  'docs/cli.md': `${cliPage()}\n`,
  'schema/merge-train.schema.json': `${JSON.stringify(jsonSchema(), null, 2)}\n`,
  'examples/merge-train-gate.yml': runnerWorkflow(['NPM_TOKEN']),
  'examples/merge-train-app.yml': controllerWorkflow({uses: PLACEHOLDER, app: true, wakeOn: ['CI']}),
  '.github/workflows/merge-train.yml': controllerWorkflow({
    uses: OWN_COPY,
    app: false,
    wakeOn: [(parse(ownCi) as {name: string}).name]
  })
}

const stale = Object.entries(FILES).filter(([path, text]) => !existsSync(path) || readFileSync(path, 'utf8') !== text)
if (!process.argv.includes('--check')) {
  for (const [path, text] of stale) {
    mkdirSync(dirname(path), {recursive: true})
    writeFileSync(path, text)
    console.log(`wrote ${path}`)
  }
} else if (stale.length > 0) {
  console.error(`Stale:\n  ${stale.map(([path]) => path).join('\n  ')}\nRun "npm run docs" and commit the result.`)
  process.exitCode = 1
} else console.log('generated files are fresh')
