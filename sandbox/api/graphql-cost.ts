/** What a GraphQL operation costs of the rate limit, by GitHub's published formula. */
import {
  getDirectiveValues,
  getOperationAST,
  GraphQLIncludeDirective,
  GraphQLSkipDirective,
  Kind,
  valueFromASTUntyped,
  type DocumentNode,
  type SelectionNode,
  type SelectionSetNode
} from 'graphql'
import type {Json} from '../core/model.js'

/**
 * A connection needs one request for each node that may hold it, supposing that every page is full. A hundred requests
 * make a point, and no operation costs less than one. So the price follows from the document, whatever the reply holds.
 */
export function pointsOf(document: DocumentNode, given: Json = {}, operationName?: string): number {
  const operation = getOperationAST(document, operationName)
  const defaults = (operation?.variableDefinitions ?? []).map(({variable, defaultValue}): [string, unknown] => [
    variable.name.value,
    defaultValue && valueFromASTUntyped(defaultValue)
  ])
  const variables = {...Object.fromEntries(defaults), ...given}
  const fragments = document.definitions.filter(each => each.kind === Kind.FRAGMENT_DEFINITION)

  const isLeftOut = (selection: SelectionNode): boolean =>
    getDirectiveValues(GraphQLSkipDirective, selection, variables)?.if === true ||
    getDirectiveValues(GraphQLIncludeDirective, selection, variables)?.if === false

  function requestsOf(selection: SelectionNode): number {
    if (isLeftOut(selection)) return 0
    if (selection.kind === Kind.INLINE_FRAGMENT) return requestsIn(selection.selectionSet)
    if (selection.kind === Kind.FRAGMENT_SPREAD)
      return requestsIn(fragments.find(({name}) => name.value === selection.name.value)?.selectionSet)
    const size = selection.arguments
      ?.filter(({name}) => name.value === 'first' || name.value === 'last')
      .map(({value}) => valueFromASTUntyped(value, variables))
      .find(value => typeof value === 'number')
    const given = selection.arguments?.find(({name}) => name.value === 'ids')
    const ids = given && valueFromASTUntyped(given.value, variables)
    const within = requestsIn(selection.selectionSet) * (Array.isArray(ids) ? ids.length : 1)
    return size === undefined ? within : 1 + size * within
  }

  const requestsIn = (set: SelectionSetNode | undefined): number =>
    (set?.selections ?? []).reduce((sum, selection) => sum + requestsOf(selection), 0)

  return Math.max(1, Math.round(requestsIn(operation?.selectionSet) / 100))
}
