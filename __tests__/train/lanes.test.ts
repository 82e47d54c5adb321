import {expect, test} from '@jest/globals'
import {entry, Rig} from './rig.js'

// A and B edit the API, W and X the web site, S a file that both gates read, and D one that neither does.
const setting = {
  policy: {gates: {api: {workflow: 'api.yml'}, web: {workflow: 'web.yml'}}},
  reads: {api: 'ABS', web: 'WXS'}
}
const rig = (runs: string[]) => new Rig(['-/api green 0-0', '-/web green 0-0', ...runs], setting)

test('a gate is not run for an entry that it does not read', () => {
  expect(rig([]).plan('AWB').start.sort()).toEqual(['A/api', 'AB/api', 'W/web'])
})

test('an entry that no gate reads lands with no run', () => {
  expect(rig([]).plan('D')).toMatchObject({start: [], lands: ['D']})
})

test('a gate that the entry does not affect must still be green on the base', () => {
  const {start, lands} = new Rig(['A/api green 0-9'], setting).plan('A')
  expect({start, lands}).toEqual({start: ['-/web'], lands: []})
})

test('an independent entry lands past a slow one, whose run goes on', () => {
  expect(rig(['A/api pending 0', 'W/web green 0-5']).plan('AW')).toMatchObject({lands: ['W'], start: [], cancel: []})
})

test('it lands past a failing one', () => {
  expect(rig(['A/api red:x 0-5', 'W/web green 0-5']).plan('AW').lands).toEqual(['W'])
})

test('a failure in one lane leaves the runs of another alone', () => {
  const runs = ['A/api red:x 0-5', 'AB/api red:x 0-5', 'ABW/web pending 0']
  const {start, cancel} = rig(runs).plan('ABWX')
  expect(cancel).toEqual([])
  expect(start).toContain('WX/web')
})

test('no entry passes one that shares a gate with it', () => {
  expect(rig(['A/api pending 0', 'AB/api green 0-5']).plan('AB').lands).toEqual([])
  expect(rig(['S/api pending 0', 'S/web green 0-5', 'SW/web green 0-5']).plan('SW').lands).toEqual([])
})

test('nor one that it depends on', () => {
  expect(rig(['A/api pending 0', 'W/web green 0-5']).plan([entry('A'), entry('W', {}, ['A'])]).lands).toEqual([])
})
