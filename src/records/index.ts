/** What the rest of the product uses of the report readers. */

export {readArtifact} from './artifact.js'
export {readFolder} from './folder.js'
export {LIMITS} from './limits.js'
export {readFileReport} from './file.js'
export {readReport} from './read.js'
export type {Report, TestCase} from './report.js'
export {unzipFile} from './zip.js'
