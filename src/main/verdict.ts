/** Runs the action `verdict`. */
import {verdictAction} from '../actions/verdict.js'
import {runAction} from './action.js'

await runAction(verdictAction)
