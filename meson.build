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

install_subdir(
  'ialcore',
  install_dir: py.get_install_dir(),
  exclude_files: ['core/meson.build'],
  exclude_directories: [
    '__pycache__', 'cli/__pycache__', 'core/__pycache__', 'data/__pycache__',
    'estimators/__pycache__', 'ordering/__pycache__', 'storage/__pycache__', 'data/readers/__pycache__',
    'study/__pycache__',
  ],
)
