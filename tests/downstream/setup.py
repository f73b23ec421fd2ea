from Cython.Build import cythonize
from setuptools import setup

setup(name="downstream", ext_modules=cythonize("*.pyx", language_level=3))
