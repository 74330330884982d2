project(
  'wick',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  # Debian's Meson knows C23 by this name.
  default_options: ['c_std=gnu2x', 'debug=true', 'optimization=3', 'warning_level=2', 'werror=true'],
)

cc = meson.get_compiler('c')
if cc.version().version_compare(cc.get_id() == 'clang' ? '< 22' : '< 16')
  error('wick needs GCC 16, but cc is @0@ @1@. CC can name another.'.format(cc.get_id(), cc.version()))
endif
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DWICK_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow',
  '-Wstrict-prototypes',
  '-Wmissing-prototypes',
  '-Wno-missing-field-initializers',
  '-fstack-protector-strong',
  language: 'c',
)
add_project_link_arguments('-Wl,--build-id', language: 'c')

if get_option('b_sanitize') != 'none'
  add_project_arguments('-fno-sanitize-recover=all', language: 'c')
endif
if get_option('fuzzers')
  # clang objects to NULL + 0, which any empty array has.
  add_project_arguments('-fsanitize=fuzzer-no-link', '-fno-sanitize=pointer-overflow', language: 'c')
endif

libraries = [
  dependency('glib-2.0', version: '>= 2.74', include_type: 'system'),
  dependency('libbpf', version: '>= 1.1'),
  dependency('libelf'),
  dependency('libdw'),
  dependency('libzstd'),
  dependency('zlib'),
  dependency('libprotobuf-c', static: true),
  dependency('libcurl').partial_dependency(compile_args: true),
  dependency('libdeflate'),
  dependency('liblzma'),
  dependency('libdebuginfod').partial_dependency(compile_args: true),
  dependency('libxxhash').partial_dependency(compile_args: true),
  dependency('ncursesw'),
  dependency('threads'),
  cc.find_library('iberty', static: true),
  cc.find_library('Zydis'),
]

subdir('viewer')
subdir('viewer/svg')
subdir('src')

executable('wick', cli_sources, dependencies: core, install: true)

if get_option('tests')
  subdir('tests')
endif
if get_option('fuzzers')
  subdir('tests/fuzz')
endif
