import {loaders} from '../bundle/index.js'

export const {
  TrainError,
  admit,
  blame,
  buildTrain,
  evaluateQueue,
  evidenceOf,
  land,
  landable,
  nextAction,
  openGitHubPorts,
  openLocalPorts,
  parsePolicy,
  readFileReport,
  readFolder,
  readPolicy,
  readReport,
  runLocalTrain,
  schedule,
  verdict
} = await loaders['library']()
