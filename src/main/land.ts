/** Runs the action `land`. */
import {landAction} from '../actions/land.js'
import {runAction} from './action.js'

await runAction(landAction)
