viewer = custom_target(
  'viewer',
  input: ['main.ts', 'data.ts', 'graph.ts', 'tree.ts', 'main.css'],
  output: ['main.js', 'main.css'],
  command: [
    find_program('esbuild'), '@INPUT0@', '--bundle', '--minify', '--target=es2020',
    '--log-level=warning', '--outfile=@OUTPUT0@',
  ],
)

viewer_header = custom_target(
  'assets.h',
  input: viewer,
  output: 'assets.h',
  command: [find_program('../scripts/embed'), 'viewer_script', '@INPUT0@', 'viewer_style', '@INPUT1@'],
  capture: true,
)
