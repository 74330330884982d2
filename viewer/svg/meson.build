svg_script = custom_target(
  'svg.script',
  input: 'main.ts',
  depend_files: files('../shorten.ts'),
  output: 'svg.script',
  command: [
    find_program('esbuild'), '@INPUT@', '--bundle', '--minify', '--target=es2022',
    '--log-level=warning', '--outfile=@OUTPUT@',
  ],
)
