# The sources in src/ become modules of ialcore.core.
src = '../../src'

# Cython looks for declarations by module name, so they are copied into that shape.
declarations = []
foreach path : ['api', 'data/arrays', 'data/table', 'graph/adam', 'graph/links', 'graph/network',
                'graph/nodes', 'graph/rates', 'graph/workspace', 'kernels/common', 'kernels/random',
                'train/batches', 'train/checks', 'train/losses', 'train/measures', 'train/passes',
                'train/pool', 'train/stream', 'train/training', 'train/watch']
  declarations += fs.copyfile(src / path + '.pxd', fs.name(path) + '.pxd')
endforeach

py.install_sources(src / 'api.pxd', subdir: 'ialcore/core')

checks = get_option('checks') ? 'True' : 'False'
cython_args = [
  '-3', '--include-dir', meson.project_build_root(),
  '-X', f'boundscheck=@checks@,initializedcheck=@checks@',
  '-X', 'wraparound=False,cdivision=True,auto_pickle=False,binding=False,embedsignature=True',
]
numpy_include = run_command(
  py, '-c', 'import numpy; print(numpy.get_include())', check: true,
).stdout().strip()
c_args = ['-I' + numpy_include, '-DNPY_NO_DEPRECATED_API=NPY_1_23_API_VERSION', '-fno-math-errno']

# The kernels' blocks must be inlined and fully unrolled, for their sums to stay in registers.
# What is not marked inline must stay apart; see sizes.pxi.
unrolled = ['-ffp-contract=fast', '-DCYTHON_INLINE=inline __attribute__((always_inline))']
unrolled += ['-fno-inline', '-Wno-unused-function']
unrolled += cc.get_supported_arguments(
  '--param=max-completely-peeled-insns=2000', '--param=ira-max-loops-num=2000',
  '-fno-loop-unroll-and-jam', '-fno-tree-slp-vectorize',
  '-mtune=icelake-server',  # for AMD too: other tunings park loop pointers in vector registers
)

# module: [source, C arguments]
modules = {
  'kernels_baseline': ['kernels/kernels', ['-DLANES=4'] + unrolled],
  'kernels_emulated16': ['kernels/kernels', ['-DLANES=16', '-O1', '-Wno-psabi', '-Wno-unused-function']],
}
if host_machine.cpu_family() == 'x86_64'
  modules += {
    'kernels_avx2': ['kernels/kernels', ['-DLANES=8', '-mavx2', '-mfma'] + unrolled],
    'kernels_avx512': ['kernels/kernels', ['-DLANES=16', '-mavx512f', '-mavx512dq', '-mfma'] + unrolled],
  }
endif
foreach path : ['api', 'data/arrays', 'data/columns', 'data/decimals', 'data/statistics',
                'data/table', 'graph/adam', 'graph/curves', 'graph/links', 'graph/network',
                'graph/nodes', 'graph/rates', 'graph/workspace', 'kernels/cpu', 'train/batches',
                'train/checks', 'train/losses', 'train/measures', 'train/passes', 'train/pool',
                'train/stream', 'train/training', 'train/tree', 'train/watch']
  modules += {fs.name(path): [path, []]}
endforeach

libm = cc.find_library('m', required: false)
foreach name, module : modules
  py.extension_module(
    name, src / module[0] + '.pyx', declarations,
    cython_args: cython_args + ['--module-name', 'ialcore.core.' + name],
    c_args: c_args + module[1],
    include_directories: src / 'kernels',
    dependencies: libm,
    subdir: 'ialcore/core',
    install: true,
  )
endforeach
