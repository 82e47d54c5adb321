/** Runs the action `build-train`. */
import {buildTrainAction} from '../actions/build-train.js'
import {runAction} from './action.js'

await runAction(buildTrainAction)
