"""Where compiled kernels are kept. No fault of the cache stops a solve, and no other source's code is ever loaded."""

import hashlib
import os
import pickle
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core.serialize import dumps

_CHECKSUM_BYTES = 32


class Cache:
    """A folder that is named after the source of all kernels, and after all that compiles them.

    Numba notices a change in a kernel's own file only, and would reuse a stale copy of a callee. Neither the package's
    path nor a file's time is part of any name, so the folder can be copied.
    """

    def __init__(self, manner: str) -> None:
        self.sources, base = _hash_of_sources(), _base_folder()
        versions = (sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__)
        name = _short_hash((self.sources, versions, manner))
        self.folder = base / name if base and self.sources else None
        self.fault: str | None = None  # why a kernel cannot be kept, and the remedy

    def attach(self, kernel: Any) -> None:
        """Have a kernel loaded from here, or saved here once it is compiled."""
        if self.folder is None:
            return
        config = numba.config
        users_settings = config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES
        config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES = str(self.folder), f"{__name__}.{_Locator.__name__}"
        try:
            kernel.enable_caching()
        finally:
            config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES = users_settings
        # No public hook reaches the files. Should these names change, Numba keeps its own files in the same folder.
        if hasattr(kernel, "_cache"):
            kernel._cache._cache_file = _Files(self, self.folder / _name_of(kernel.py_func))

    def check_writing(self) -> None:
        """Find out whether a kernel could be saved now, and set `fault` if not."""
        self.fault = None
        if self.sources is None:
            self.fault = "the kernels' source files are not on disk. Install slimpyomo with pip."
        elif self.folder is None:
            self.fault = "this user has no home folder. Set NUMBA_CACHE_DIR to a folder that you can write."
        else:
            try:
                self.folder.mkdir(parents=True, exist_ok=True)
                with tempfile.TemporaryFile(dir=self.folder) as trial:
                    trial.write(b"room")
            except OSError as error:
                self.note_failed_write(error)

    def note_failed_write(self, error: OSError) -> None:
        self.fault = (
            f"writing to {self.folder} failed ({error.strerror}). "
            "Set NUMBA_CACHE_DIR to a folder that you can write, and that has room."
        )


class _Locator:
    """Gives Numba the one folder, writable or not. Its own locators would fall back to `__pycache__`."""

    def __init__(self, function: Any, path: str) -> None:
        self._name, self._py_file, self._folder = _name_of(function), path, numba.config.CACHE_DIR

    @classmethod
    def from_function(cls, function: Any, path: str) -> "_Locator":
        return cls(function, path)

    def get_cache_path(self) -> str:
        return self._folder

    def ensure_cache_path(self) -> None:
        with suppress(OSError):  # the write that follows reports it
            os.makedirs(self._folder, exist_ok=True)

    def get_source_stamp(self) -> str:
        return os.path.basename(self._folder)

    def get_disambiguator(self) -> str:
        return _short_hash(self._name)


class _Files:
    """One kernel's code: a file for each of Numba's keys, which name the arguments' types and the processor.

    There is no index for processes to fight over. A file that fails its checksum counts as absent, so it is written
    in place, and a process that is killed leaves no draft behind.
    """

    def __init__(self, cache: Cache, stem: Path) -> None:
        self._cache, self._stem = cache, stem

    def load(self, key: Any) -> Any:
        path = self._path(key)
        try:
            content = path.read_bytes()
        except OSError:
            return None
        checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        return pickle.loads(code) if checksum == _checksum(path, code) else None

    def save(self, key: Any, compiled: Any) -> None:
        if _hash_of_sources() != self._cache.sources:
            self._cache.fault = "slimpyomo's files changed while it ran. Start it again."
            return
        path, code = self._path(key), dumps(compiled)
        try:
            path.unlink(missing_ok=True)
            with path.open("xb") as file:
                file.write(_checksum(path, code) + code)
        except FileExistsError:  # another process is saving the same kernel
            pass
        except OSError as error:
            self._cache.note_failed_write(error)
            with suppress(OSError):
                path.unlink()

    def _path(self, key: Any) -> Path:
        return Path(f"{self._stem}-{_short_hash(key)}.nbc")


def _base_folder() -> Path | None:
    if numba.config.CACHE_DIR:
        return Path(numba.config.CACHE_DIR).absolute()
    try:
        folder = platformdirs.user_cache_path("slimpyomo")
    except RuntimeError:  # without a home, some releases raise, and others leave "~" in the path
        return None
    return folder if folder.is_absolute() else None


def _hash_of_sources() -> str | None:
    """Return None if they cannot be read, as in a zip file or a frozen program."""
    root = Path(__file__).parent
    try:
        sources = {path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("[!.]*.py")}
    except OSError:
        return None
    hashes = sorted((name, hashlib.sha256(source).hexdigest()) for name, source in sources.items())
    return _short_hash(hashes) if sources else None


def _name_of(function: Any) -> str:
    return f"{function.__module__.removeprefix('slimpyomo.kernels.')}.{function.__name__}"


def _short_hash(value: Any) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _checksum(path: Path, code: bytes) -> bytes:
    """It covers the file's name and its folder's, so that a file in the wrong place fails too."""
    return hashlib.sha256(f"{path.parent.name}/{path.name}".encode() + code).digest()
