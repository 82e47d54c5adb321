import {outsideTests, statusTable, withClaim, type TestCase} from '../report.js'
import type {Element} from '../xml.js'

const statusOf = statusTable({passed: ['Pass'], skipped: ['Skip', 'NotRun']})

/** xUnit.net. Assemblies, collections and lists of errors are all read as groups. */
export function readXunit(group: Element): TestCase[] {
  const cases = group.children().flatMap((child): TestCase[] => {
    if (child.name !== 'test' && child.name !== 'error') return readXunit(child)
    const [name, message] = [child.attribute('name') ?? '', child.find('failure', 'message')?.text() ?? '']
    if (child.name === 'test') return [{id: name, status: statusOf(child.attribute('result')), message}]
    // Version 3 ends the name of a collection with an id that follows the assembly's path.
    return [outsideTests(name.replace(/ \(id: \w+\)$/, ''), message)]
  })
  return withClaim(cases, group.count('failed') + group.count('errors') > 0)
}
