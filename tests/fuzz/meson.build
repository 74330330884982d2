foreach name : ['cfi', 'description', 'import', 'jit', 'recording']
  executable(name, name + '.c', dependencies: core, link_args: '-fsanitize=fuzzer')
endforeach

# libFuzzer notes what each comparison compared, to seek it in the input. That is slow, and a list
# of edits has none of it.
ignoring = []
foreach kind : 'cmp1 cmp2 cmp4 cmp8 const_cmp1 const_cmp2 const_cmp4 const_cmp8 switch'.split()
  hook = '__sanitizer_cov_trace_' + kind
  ignoring += '-Wl,--wrap=@0@,--defsym=__wrap_@0@=ignore_comparison'.format(hook)
endforeach
executable('binary', 'binary.c', dependencies: core, link_args: ['-fsanitize=fuzzer', ignoring])
