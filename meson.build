project(
  'ialcore', 'c', 'cython',
  version: '0.1.0',
  meson_version: '>= 1.2',
  default_options: ['buildtype=release', 'c_std=gnu11'],
)

py = import('python').find_installation(pure: false)
fs = import('fs')
cc = meson.get_compiler('c')

subdir('ialcore/core')

caches = ['__pycache__']
foreach package : ['_utils', 'cli', 'compose', 'core', 'data', 'estimators', 'ial', 'io', 'io/models',
                   'io/onnx', 'io/tables', 'mlp', 'model', 'ordering', 'plotting', 'study',
                   'study/plan', 'study/report', 'study/run', 'study/statistics', 'study/store']
  caches += package / '__pycache__'
endforeach

install_subdir(
  'ialcore',
  install_dir: py.get_install_dir(),
  exclude_files: ['core/meson.build'],
  exclude_directories: caches,
)
