# `make test` builds these, runs them, and then runs the tests in Python.
test_libraries = [dependency('cmocka'), dependency('libdw')]

foreach name : [
  'cfi_instructions',
  'derive',
  'processes',
  'recording',
  'rows_against_libdw',
  'rule_table',
]
  test(
    name,
    executable(
      'test_' + name,
      'unit' / 'test_' + name + '.c',
      dependencies: [core, test_libraries],
    ),
    timeout: 300,
  )
endforeach
