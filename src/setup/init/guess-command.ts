/** Guesses the test command of a project that has no CI. */
import type {Checkout} from '../analysis/checkout.js'

/** The usual test command of a kind of project, by a file that marks it. */
const COMMANDS: [file: string, command: string][] = [
  ['Cargo.toml', 'cargo test'],
  ['go.mod', 'go test ./...'],
  ['gradlew', './gradlew check'],
  ['pom.xml', 'mvn --batch-mode verify'],
  ['pyproject.toml', 'python3 -m venv .venv && .venv/bin/pip install . pytest && .venv/bin/pytest']
]
const INSTALLS: [file: string, command: string][] = [
  ['pnpm-lock.yaml', 'corepack pnpm install --frozen-lockfile && corepack pnpm test'],
  ['yarn.lock', 'corepack yarn install && corepack yarn test'],
  ['package-lock.json', 'npm ci && npm test'],
  ['package.json', 'npm install && npm test']
]

export function guessCommand(checkout: Checkout): string | undefined {
  if (/^test\s*:(?!=)/m.test(checkout.text('Makefile') ?? '')) return 'make test'
  const hasScript = /"test"\s*:\s*"(?!echo \\"Error)/.test(checkout.text('package.json') ?? '')
  return [...(hasScript ? INSTALLS : []), ...COMMANDS].find(([file]) => checkout.bytes(file))?.[1]
}
