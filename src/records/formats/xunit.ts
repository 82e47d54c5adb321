/** Reads xUnit.net's XML reports. */
import {outsideTests, statusTable, withUnlistedFailure, type TestCase} from '../report.js'
import type {Element} from '../xml.js'

const statusOf = statusTable({passed: ['Pass'], skipped: ['Skip', 'NotRun']})

export function readXunit(root: Element): TestCase[] {
  const headers = [root, ...root.children('assembly')]
  return withUnlistedFailure(
    readGroup(root),
    headers.some(header => header.count('failed') + header.count('errors') > 0)
  )
}

/** An assembly, a collection or a list of errors. */
function readGroup(group: Element): TestCase[] {
  return group.children().flatMap((child): TestCase[] => {
    if (child.name !== 'test' && child.name !== 'error') return readGroup(child)
    const [name, message] = [child.attribute('name') ?? '', child.find('failure', 'message')?.text() ?? '']
    if (child.name === 'test') return [{id: name, status: statusOf(child.attribute('result')), message}]
    // Version 3 ends the name of a collection with an id that follows the assembly's path.
    return [outsideTests(name.replace(/ \(id: \w+\)$/, ''), message)]
  })
}
