/** Works out which job of a run uploaded an artifact. GitHub does not say, so the workflow and the names must. */
import type {Job, Workflow} from './parse.js'

const EXPRESSION = /\$\{\{(.*?)\}\}/s
/** No job or artifact has a longer name, and a pull request can write the workflow. */
const TEMPLATE_LENGTH_MAX = 1000

/** A piece of a name: one of these texts, or any text. */
type Piece = readonly string[] | 'any'

interface Upload {
  /** The artifact's name as the step gives it. */
  template: string
  overwrites: boolean
}

/** A job of the run, with what the workflow says of it. */
interface KnownJob {
  name: string
  /** The workflow's jobs that have this name, by key. Usually there is one. */
  definitions: [string, Job][]
  uploads: Upload[]
}

/** The pieces of a name that may hold expressions. `matrixValues` are what an expression of the matrix can be. */
function piecesOf(template: string, matrixValues?: string[]): Piece[] {
  return template
    .slice(0, TEMPLATE_LENGTH_MAX)
    .split(EXPRESSION)
    .map((text, index) => {
      if (index % 2 === 0) return [text]
      return (/^\s*matrix\.[\w.-]+\s*$/.test(text) && matrixValues) || 'any'
    })
}

function spells(pieces: Piece[], name: string): boolean {
  let ends = [0]
  for (const piece of pieces) {
    const first = Math.min(...ends, name.length + 1)
    ends =
      piece === 'any'
        ? Array.from({length: name.length + 1 - first}, (_, index) => first + index)
        : [
            ...new Set(
              ends.flatMap(end => piece.filter(text => name.startsWith(text, end)).map(text => end + text.length))
            )
          ]
  }
  return ends.includes(name.length)
}

const isLiteral = (template: string): boolean => !template.includes('${{')
const asPattern = (template: string): string =>
  piecesOf(template)
    .map(piece => (piece === 'any' ? '*' : piece[0]))
    .join('')
const patternPieces = (pattern: string): Piece[] =>
  pattern.split('*').flatMap((text, index): Piece[] => (index === 0 ? [[text]] : ['any', [text]]))

const uses = (action: string, step: Job['steps'][number]): boolean =>
  step.uses?.split('@')[0]?.toLowerCase() === `actions/${action}`

function uploadsIn([key, job]: [string, Job]): Upload[] {
  return job.steps
    .filter(step => uses('upload-artifact', step))
    .map(({with: {name, path = '', archive, overwrite = 'false'}}) => {
      // An artifact that is not zipped is named after its file.
      const fileName = (path.trim().split('/').at(-1) ?? '').replaceAll('*', '${{ }}')
      const template = archive === 'false' ? fileName : name || 'artifact'
      return {template: template.replace(/\$\{\{\s*github\.job\s*\}\}/g, key), overwrites: overwrite !== 'false'}
    })
}

/** A matrix leg adds ` (a, b)` to its job's name, and a called workflow adds ` / job`. */
function definitionsOf(name: string, workflow: Workflow): [string, Job][] {
  const all = Object.entries(workflow.jobs)
  const exact = all.filter(([key, job]) => (job.name ?? key) === name)
  if (exact.length > 0) return exact
  const endings: Piece[][] = [[], [[' (', ' / '], 'any']]
  return all.filter(([key, job]) => endings.some(ending => spells([...piecesOf(job.name ?? key), ...ending], name)))
}

const matrixValuesIn = (jobName: string): string[] | undefined => / \((.*)\)$/.exec(jobName)?.[1]?.split(', ')

/** In lower case, with one space around each word, so that `includes` finds only whole words. */
const words = (text: string): string => ` ${(text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).join(' ')} `

/** What an artifact may call a job: its key, its name, and the parts of `caller / job`, all without a matrix leg. */
function namesOf({name, definitions}: KnownJob): string[] {
  const parts = name.split(' / ').map(part => part.replace(/ \(.*/s, ''))
  return [...parts, ...definitions.map(([key]) => key)].map(words).filter(each => each.trim() !== '')
}

const orAll = <T>(some: T[], all: T[]): T[] => (some.length > 0 ? some : all)

export class Uploaders {
  private readonly jobs: KnownJob[]

  /** `jobNames` are those of the jobs that ran. */
  constructor(workflow: Workflow, jobNames: readonly string[]) {
    this.jobs = jobNames.map(name => {
      const definitions = definitionsOf(name, workflow)
      return {name, definitions, uploads: definitions.flatMap(uploadsIn)}
    })
  }

  /** The jobs of which one uploaded this artifact. Empty if it could be any. */
  ofArtifact(artifact: string): string[] {
    const having = (test: (upload: Upload, job: KnownJob) => boolean): KnownJob[] =>
      this.jobs.filter(job => job.uploads.some(upload => test(upload, job)))
    const matches = ({template}: Upload): boolean => spells(piecesOf(template), artifact)
    // A name can be uploaded only once in a run, so a step that spells it out rules out the others.
    if (having(({template}) => template === artifact).length > 0) {
      const spelling = having(upload => matches(upload) && (isLiteral(upload.template) || upload.overwrites))
      return spelling.map(({name}) => name)
    }
    const legs = having(({template}, {name}) => spells(piecesOf(template, matrixValuesIn(name)), artifact))
    const bySteps = orAll(legs, having(matches))
    const byName = this.namedIn(artifact)
    const byBoth = bySteps.filter(job => byName.includes(job))
    // A job with no upload step may still upload, through an action or a called workflow.
    const unseen = byName.filter(({uploads}) => uploads.length === 0)
    return orAll([...orAll(byBoth, bySteps), ...(bySteps.length > 0 ? unseen : [])], byName).map(({name}) => name)
  }

  /** The jobs whose artifacts a pattern is meant for, whether or not they uploaded any. Empty if it could be any. */
  ofPattern(pattern: string): string[] {
    if (!pattern.includes('*')) return this.ofArtifact(pattern)
    const overlaps = ({template}: Upload): boolean =>
      spells(patternPieces(pattern), asPattern(template)) || spells(piecesOf(template), pattern)
    const meant = this.jobs.filter(job => job.uploads.some(({template}) => asPattern(template) === pattern))
    const named = [...meant, ...this.namedIn(pattern)]
    const all = this.jobs.filter(job => named.includes(job) || job.uploads.some(overlaps))
    return named.length > 0 ? all.map(({name}) => name) : []
  }

  /** Whether the job downloads artifacts, so that what it uploads may be the reports of others. */
  mayRelay(jobName: string): boolean {
    return this.definitions(jobName).some(([, job]) => job.steps.some(step => uses('download-artifact', step)))
  }

  /** The jobs of the run that this one `needs`. */
  neededBy(jobName: string): string[] {
    const keys = this.definitions(jobName).flatMap(([, job]) => job.needs ?? [])
    const needed = this.jobs.filter(({definitions}) => definitions.some(([key]) => keys.includes(key)))
    return needed.map(({name}) => name).filter(name => name !== jobName)
  }

  private definitions(jobName: string): [string, Job][] {
    return this.jobs.find(({name}) => name === jobName)?.definitions ?? []
  }

  /** The job whose name the text holds, or its legs. None if the text also holds another job's name. */
  private namedIn(text: string): KnownJob[] {
    const textWords = words(text)
    const held = [...new Set(this.jobs.flatMap(namesOf))].filter(name => textWords.includes(name))
    const named = held.length > 0 ? this.jobs.filter(job => held.every(name => namesOf(job).includes(name))) : []
    const legs = named.filter(({name}) => textWords.includes(words(name)))
    return orAll(legs, named)
  }
}
