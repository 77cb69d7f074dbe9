"""Builds the C extension; everything else is declared in pyproject.toml."""

from pathlib import Path

import numpy
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

GCC_FLAGS = ["-std=c11", "-O3", "-Wall", "-Wextra", "-fvisibility=hidden", "-pthread"]
MSVC_FLAGS = ["/std:c11", "/experimental:c11atomics", "/O2"]


class BuildExtension(build_ext):
    def build_extension(self, ext: Extension) -> None:
        msvc = self.compiler.compiler_type == "msvc"
        ext.extra_compile_args = MSVC_FLAGS if msvc else GCC_FLAGS
        ext.extra_link_args = [] if msvc else ["-pthread"]
        super().build_extension(ext)

    def run(self) -> None:
        super().run()
        # Python started in a clone imports the source folder, not the installed package.
        self.copy_extensions_to_source()


def c_files(pattern: str) -> list[str]:
    return sorted(path.as_posix() for path in Path("csrc").rglob(pattern))


setup(
    cmdclass={"build_ext": BuildExtension},
    ext_modules=[
        Extension(
            "onnxsplit._core",
            sources=c_files("*.c"),
            depends=c_files("*.h"),
            include_dirs=["csrc", numpy.get_include()],
        )
    ],
)
