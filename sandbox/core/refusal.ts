import type {Json} from './model.js'

/** GitHub says no. Over HTTP this becomes the reply; an action of a person in a test throws it. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly extra: Json = {}
  ) {
    super(message)
  }
}

export function found<T>(value: T | undefined, message = 'Not Found'): T {
  if (value === undefined) throw new Refusal(404, message)
  return value
}

export function invalid(resource: string, field: string, message: string, code = 'custom'): Refusal {
  return new Refusal(422, 'Validation Failed', {errors: [{resource, code, field, message}]})
}
