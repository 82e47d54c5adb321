/** Measures ticks whose gates have `reach` or `packages`, on a generated workspace of TypeScript files. */
import {Rig, type Measured} from './rig.js'

const PACKAGES = 10
const FILES_PER_FOLDER = 50
const ENTRIES = 20
const ROUNDS = 3

const pathOf = (file: number): string => {
  const [pkg, index] = [file % PACKAGES, Math.floor(file / PACKAGES)]
  return `packages/p${pkg}/src/d${Math.floor(index / FILES_PER_FOLDER)}/f${index}${index % 5 === 0 ? '.test' : ''}.ts`
}

/** About 2 KB. It imports the four files after it in its package, and one of the first package, which all share. */
function sourceOf(file: number, files: number, more: number[] = []): string {
  const targets = [...[1, 2, 3, 4].map(step => file + step * PACKAGES), file - (file % PACKAGES) + PACKAGES, ...more]
  const imports = targets
    .filter(target => target < files)
    .map((target, at) => `import {run as run${at}} from '../../../../${pathOf(target).replace(/\.ts$/, '.js')}'`)
  const functions = Array.from(
    {length: 10},
    (_, at) =>
      `export function step${at}(items: Map<string, number[]>, limit = ${file}): string[] {\n` +
      '  return [...items].filter(([, values]) => values.length < limit).map(([name]) => `${name}!`)\n}'
  )
  return [...imports, ...functions].join('\n')
}

function figures({seconds, cpuSeconds, peakMb}: Measured): Record<'seconds' | 'cpuSeconds' | 'peakMb', number> {
  return {seconds: Number(seconds.toFixed(1)), cpuSeconds: Number(cpuSeconds.toFixed(1)), peakMb: Math.round(peakMb)}
}

/**
 * The first tick, which has no cache, and the median of later ones that land some entries. Every entry adds a file and
 * an import, so the graph changes with each prefix.
 */
export function graphTicks(options: {inMemory: boolean; files: number}, key: 'reach' | 'packages'): Promise<object> {
  const {inMemory, files} = options
  const names = Array.from({length: PACKAGES}, (_, pkg) => `p${pkg}`)
  const extraFiles = Object.fromEntries([
    ['package.json', JSON.stringify({workspaces: ['packages/*']})],
    ...names.map(name => [`packages/${name}/package.json`, JSON.stringify({name, dependencies: {p0: '*'}})]),
    ...Array.from({length: files}, (_, file) => [pathOf(file), sourceOf(file, files)])
  ]) as Record<string, string>
  const gateOf = (name: string): object => ({
    workflow: 'ci.yml',
    [key]: key === 'reach' ? `packages/${name}/**/*.test.ts` : name
  })
  const policy = {gates: Object.fromEntries(names.map(name => [name, gateOf(name)]))}
  return Rig.use({inMemory, files: 0, policy, extraFiles}, async rig => {
    let opened = 0
    const ask = (): void => {
      const file = ++opened * 101
      const added = pathOf(file).replace(/f\d+.*/, `new${opened}.test.ts`)
      const edits = {[pathOf(file)]: sourceOf(file, files, [file + 9 * PACKAGES]), [added]: sourceOf(file, files)}
      rig.repo.openPull({head: `change-${opened}`, title: `Change ${opened}`, files: edits}).label('merge-train')
    }
    while (opened < ENTRIES) ask()
    const cold = figures(await rig.tick())
    const warm = []
    while (warm.length < ROUNDS) {
      const before = rig.repo.sha()
      for (const run of rig.gateRuns()) rig.finish(run)
      rig.pass(10_000)
      const tick = figures(await rig.tick())
      if (rig.repo.sha() !== before) warm.push(tick)
      while (rig.repo.pulls().filter(({state}) => state === 'open').length < ENTRIES) ask()
    }
    const caches = rig.repo.artifacts().filter(({name}) => name.startsWith('merge-train-imports-'))
    const cacheKb = Math.round(Math.max(...caches.map(({content}) => content.length)) / 1000)
    return {cold, warm: warm.sort((a, b) => a.seconds - b.seconds)[ROUNDS >> 1], cacheKb}
  })
}
