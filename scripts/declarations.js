/**
 * Makes the library's declaration file. The package has no dependencies, so the file may import only Node's own modules:
 * types that are inferred from zod schemas are written out, and whatever src/index.ts does not reach is left out.
 */
import {mkdtempSync, rmSync} from 'node:fs'
import {tmpdir} from 'node:os'
import {isAbsolute, join} from 'node:path'
import {rollup} from 'rollup'
import {dts} from 'rollup-plugin-dts'
import ts from 'typescript'

const IN_FULL =
  ts.NodeBuilderFlags.NoTruncation | ts.NodeBuilderFlags.InTypeAlias | ts.NodeBuilderFlags.MultilineObjectLiterals

/** A transformer that replaces `z.infer<typeof schema>` and its like with the type that the compiler computes for it. */
function expandInferredTypes(checker) {
  return context => {
    const visit = node => {
      const source = ts.isTypeReferenceNode(node) ? ts.getParseTreeNode(node) : undefined
      if (!source || !/^z\.(infer|input|output)$/.test(source.typeName.getText())) {
        return ts.visitEachChild(node, visit, context)
      }
      return checker.typeToTypeNode(checker.getTypeFromTypeNode(source), source, IN_FULL)
    }
    return visit
  }
}

function emitDeclarations(outDir) {
  const {config} = ts.readConfigFile('tsconfig.json', ts.sys.readFile)
  const {options} = ts.parseJsonConfigFileContent(config, ts.sys, '.')
  const program = ts.createProgram(['src/index.ts'], {...options, declaration: true, emitDeclarationOnly: true, outDir})
  const afterDeclarations = [expandInferredTypes(program.getTypeChecker())]
  const {diagnostics} = program.emit(undefined, undefined, undefined, true, {afterDeclarations})
  if (diagnostics.length > 0) throw new Error(ts.formatDiagnostics(diagnostics, ts.createCompilerHost(options)))
}

export async function bundleDeclarations() {
  const scratch = mkdtempSync(join(tmpdir(), 'merge-train-types-'))
  try {
    emitDeclarations(scratch)
    const bundle = await rollup({
      input: join(scratch, 'src/index.d.ts'),
      plugins: [dts()],
      external: id => !id.startsWith('.') && !isAbsolute(id),
      treeshake: {moduleSideEffects: false}
    })
    const [{code, imports}] = (await bundle.generate({format: 'es'})).output
    const packages = imports.filter(id => !id.startsWith('node:'))
    if (packages.length === 0) return code
    throw new Error(
      `The types that src/index.ts exports refer to ${packages.join(', ')}, which users do not install. Export a narrower type.`
    )
  } finally {
    rmSync(scratch, {recursive: true})
  }
}
