foreach name : ['binary', 'cfi', 'description', 'import', 'jit', 'recording']
  executable(name, name + '.c', dependencies: core, link_args: '-fsanitize=fuzzer')
endforeach
