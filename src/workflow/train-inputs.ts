/** The inputs that the train fills in itself when it dispatches a gate, if the workflow declares them. */

export function trainInputs(nonce: string, baseCommit: string): Record<string, string> {
  return {nonce, 'base-sha': baseCommit}
}

export const TRAIN_INPUTS = Object.keys(trainInputs('', ''))
