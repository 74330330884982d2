svg_script = custom_target(
  'svg.js',
  input: 'main.ts',
  depend_files: files('../shorten.ts'),
  output: 'svg.js',
  command: [
    find_program('esbuild'), '@INPUT@', '--bundle', '--minify', '--target=es2020',
    '--log-level=warning', '--outfile=@OUTPUT@',
  ],
)

svg_header = custom_target(
  'svg_script.h',
  input: svg_script,
  output: 'svg_script.h',
  command: [find_program('../../scripts/embed'), 'svg_script', '@INPUT@'],
  capture: true,
)
