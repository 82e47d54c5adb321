/** The logins under which the train acts: its job's token, or in some seeds an App. */
import type {Comment} from '../core/model.js'
import {ACTIONS_BOT} from '../core/runs.js'
import type {IssueHandle} from '../handles/issue.js'

export const TRAIN_APP = 'train'

export const isTrain = (login: string): boolean => login === ACTIONS_BOT || login === `${TRAIN_APP}[bot]`

export const trainComments = (thread: IssueHandle): Comment[] =>
  thread.comments().filter(({author}) => isTrain(author.login))
