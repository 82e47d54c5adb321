/** Validates a workflow with GitHub's own parser. */
import {convertWorkflowTemplate, NoOperationTraceWriter, parseWorkflow} from '@actions/workflow-parser'
import {finding, type Finding, type Level} from '../../analysis/diagnostic.js'
import type {Workflow} from '../../../workflow/parse.js'

const SHOWN_MAX = 5
/** The parser refuses a number as the default of an input without a type. Workflows that have one do run. */
const TOLERATED = /'NumberToken' encountered while reading 'input default'/

export async function checkSyntax(
  {path, text, yamlError}: Pick<Workflow, 'path' | 'text' | 'yamlError'>,
  level: Level
): Promise<Finding[]> {
  const hint = 'Correct it. GitHub runs no workflow that it cannot read.'
  if (yamlError?.isLimit)
    return [finding(level, 'workflow-syntax', {file: path}, `${yamlError.message}.`, 'Shorten it, or split it.')]
  try {
    const {context, value} = parseWorkflow({name: path, content: text}, new NoOperationTraceWriter())
    if (value) await convertWorkflowTemplate(context, value)
    const errors = context.errors
      .getErrors()
      .filter(({rawMessage}) => !TOLERATED.test(rawMessage))
      .slice(0, SHOWN_MAX)
    return errors.map(({rawMessage, range}) =>
      finding(
        level,
        'workflow-syntax',
        {file: path, line: range?.start.line},
        `GitHub's parser says: ${rawMessage.split('\n')[0]}`,
        hint
      )
    )
  } catch {
    return [finding(level, 'workflow-syntax', {file: path}, "GitHub's parser cannot read this file.", hint)]
  }
}
