from Cython.Build import cythonize
from setuptools import setup

setup(name="xor", ext_modules=cythonize("xor.pyx", language_level=3))
