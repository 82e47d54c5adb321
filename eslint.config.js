import js from '@eslint/js'
import {defineConfig} from 'eslint/config'
import tseslint from 'typescript-eslint'

/** Imports point inwards: a folder of `src` may import only the folders listed for it. */
const MAY_IMPORT = {
  text: [],
  policy: ['text'],
  records: ['text'],
  logs: ['text'],
  workflow: ['text'],
  train: ['text', 'policy'],
  graph: ['text', 'policy', 'train'],
  state: ['text', 'policy', 'train'],
  messages: ['text', 'policy', 'train', 'state'],
  git: ['text', 'policy', 'train'],
  steps: ['text', 'policy', 'train', 'graph', 'state', 'messages'],
  github: ['text', 'policy', 'train', 'state', 'messages', 'records', 'logs', 'git', 'workflow'],
  local: ['text', 'policy', 'train', 'graph', 'state', 'messages', 'records', 'logs', 'git', 'steps'],
  actions: ['text', 'policy', 'train', 'state', 'messages', 'steps', 'github'],
  release: ['text', 'policy', 'train', 'messages', 'git', 'local'],
  setup: ['text', 'policy', 'train', 'graph', 'state', 'messages', 'git', 'github', 'workflow']
}
const FOLDERS = [...Object.keys(MAY_IMPORT), 'cli', 'main']
const PURE = ['train', 'messages', 'steps']

const TOOLING = {regex: '/(sandbox|bench|__tests__)/', message: 'The product never imports its test tooling.'}
const IO = {regex: '^(node:(?!crypto$)|@actions/|@octokit/)', message: 'I/O belongs behind a port.'}

function layer([folder, allowed]) {
  const outer = FOLDERS.filter(other => other !== folder && !allowed.includes(other))
  const outwards = {regex: `^(\\.\\./)+(${outer.join('|')})/`, message: 'Imports point inwards: see docs/design.md.'}
  const patterns = [outwards, TOOLING, ...(PURE.includes(folder) ? [IO] : [])]
  return {files: [`src/${folder}/**`], rules: {'no-restricted-imports': ['error', {patterns}]}}
}

export default defineConfig(
  {ignores: ['dist/', 'coverage/', '.cache/']},
  js.configs.recommended,
  {files: ['**/*.js'], languageOptions: {globals: {console: 'readonly', process: 'readonly', URL: 'readonly'}}},
  {files: ['__tests__/**/*.ts'], extends: [tseslint.configs.recommended]},
  {
    files: ['{src,sandbox,bench,scripts}/**/*.ts'],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: {parserOptions: {projectService: true, tsconfigRootDir: import.meta.dirname}},
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', {allowExpressions: true}],
      '@typescript-eslint/switch-exhaustiveness-check': ['error', {considerDefaultExhaustiveForUnions: true}],
      'max-lines-per-function': ['error', {max: 70, skipBlankLines: true, skipComments: true}],
      'max-lines': ['error', 400]
    }
  },
  {files: ['src/**'], rules: {'no-restricted-imports': ['error', {patterns: [TOOLING]}]}},
  Object.entries(MAY_IMPORT).map(layer),
  {
    files: PURE.map(folder => `src/${folder}/**`),
    rules: {
      'no-restricted-globals': ['error', 'process', 'fetch', 'setTimeout', 'console'],
      'no-restricted-properties': [
        'error',
        {object: 'Date', property: 'now', message: 'Take the time as an argument.'},
        {object: 'Math', property: 'random', message: 'Decisions must replay exactly.'}
      ]
    }
  }
)
