"""The compile cache and the second compiling process, on a copy of the package whose only kernels are tiny."""

import os
import select
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import joblib
import pytest

import slimpyomo

CALLEE = """
from slimpyomo.kernels.compile import inner, shared
@inner
def factor(): return 2
@shared
def scaled(x): return factor() * x
"""
SAMPLES = """
from slimpyomo.kernels.compile import entry
from slimpyomo.kernels.tiny.callee import scaled
@entry
def caller(x): return scaled(x) + 1
def call_first(): caller(20)
"""
# The second process says who it is through a pipe, which stays open for as long as it lives.
ENDLESS_HELPER = """
import os, time
def call_meanwhile():
    with open("helper", "w") as pipe:
        print(os.getpid(), file=pipe, flush=True)
        time.sleep(600)
"""
FIT = """
from slimpyomo.kernels.warm_up import warm_up
warm_up("tiny", silent=True)
from slimpyomo.kernels.tiny.samples import caller, scaled
print(caller(20), "compiled" if caller.stats.cache_misses or scaled.stats.cache_misses else "loaded")
"""
DISK_FILLS_UP = """import resource, sys
sys.dont_write_bytecode = True  # or Python would leave its own files cut short
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
"""
COMPILE = "import sys; from slimpyomo.cli import main; sys.exit(main(['compile']))"
# Root writes anywhere, unless it gives up that right.
WITHOUT_PRIVILEGE = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []


class Install:
    def __init__(self, root):
        self.root, self.cache, self.kernels = root, root / "cache", root / "slimpyomo/kernels"
        self.environment = os.environ | {
            "PYTHONPATH": os.pathsep.join([str(root), os.environ.get("PYTHONPATH", "")]),
            "NUMBA_CACHE_DIR": str(self.cache),
            "XDG_CACHE_HOME": str(root / "home"),
        }

    def start(self, script, prefix=(), **environment):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "cwd": self.root}
        return subprocess.Popen([*prefix, sys.executable, "-c", script], env=self.environment | environment, **options)

    def run(self, script, prefix=(), code=0, **environment):
        with self.start(script, prefix, **environment) as process:
            out, err = process.communicate()
        assert process.returncode == code, err
        return out.strip(), err

    def files(self):
        return sorted(path for path in self.cache.rglob("*") if path.is_file())

    def make_cache_read_only(self):
        if WITHOUT_PRIVILEGE and not shutil.which("setpriv"):
            pytest.skip("needs setpriv, or a user other than root")
        for path in [self.cache, *self.cache.rglob("*")]:
            path.chmod(0o555)

    def add_samples(self, source):
        (self.kernels / "tiny/samples.py").write_text(SAMPLES + source)


@pytest.fixture(scope="module")
def first_install(tmp_path_factory):
    install, package = Install(tmp_path_factory.mktemp("install")), Path(slimpyomo.__file__).parent
    for part in (".", "cli", "kernels"):
        (install.root / "slimpyomo" / part).mkdir(exist_ok=True)
        for source in (package / part).glob("*.py"):
            shutil.copy(source, install.root / "slimpyomo" / part)
    for folder in package.iterdir():
        if folder.name != "__pycache__" and not (link := install.root / "slimpyomo" / folder.name).exists():
            link.symlink_to(folder)
    (install.kernels / "tiny").mkdir()
    for name, source in {"__init__": "", "callee": CALLEE, "samples": SAMPLES}.items():
        (install.kernels / f"tiny/{name}.py").write_text(source)
    said, _ = install.run(COMPILE)
    assert {str(path.parent) for path in install.files()} == {said.rpartition(" in ")[2]}
    return install


@pytest.fixture
def install(first_install, tmp_path):
    """A copy of the package and of its complete cache, at another path and with other times."""
    shutil.copytree(first_install.root, tmp_path / "copy", symlinks=True, copy_function=shutil.copy)
    return Install(tmp_path / "copy")


def test_a_complete_cache_serves_when_it_is_copied_and_read_only(install):
    install.make_cache_read_only()
    assert install.run(FIT, WITHOUT_PRIVILEGE) == ("41 loaded", "")
    assert "is complete" in install.run(COMPILE, WITHOUT_PRIVILEGE)[0]


def test_an_upgrade_beside_an_unwritable_cache_runs_the_new_kernels_and_stores_them_nowhere_else(install):
    install.make_cache_read_only()
    (install.kernels / "tiny/callee.py").write_text(CALLEE.replace("return 2", "return 30"))
    out, err = install.run(FIT, WITHOUT_PRIVILEGE)
    assert out == "601 compiled"
    assert "SearchWarning" in err
    assert "Set NUMBA_CACHE_DIR" in err
    assert sorted(install.root.rglob("*.nb?")) == install.files()
    out, err = install.run(COMPILE, WITHOUT_PRIVILEGE, code=2)
    assert not out
    assert f"Cannot fill the cache, since writing to {install.cache}" in err


def test_code_of_a_source_that_changed_during_the_run_is_not_kept_under_the_old_name(install):
    shutil.rmtree(install.cache)
    upgrade = f"open('slimpyomo/kernels/tiny/callee.py', 'w').write({CALLEE.replace('return 2', 'return 30')!r})"
    assert install.run(f"import slimpyomo.kernels.compile; {upgrade}{FIT}")[0] == "601 compiled"
    assert install.files() == []


def flip_a_bit(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda caller, callee: (caller[:-50], b""), id="cut short"),
        pytest.param(lambda caller, callee: (flip_a_bit(caller), flip_a_bit(callee)), id="one bit"),
        pytest.param(lambda caller, callee: (callee, caller), id="swapped"),
    ],
)
def test_a_damaged_file_is_compiled_again(install, damage):
    callee, caller = install.files()
    contents = damage(caller.read_bytes(), callee.read_bytes())
    caller.write_bytes(contents[0])
    callee.write_bytes(contents[1])
    assert install.run(FIT) == ("41 compiled", "")
    assert install.run(FIT) == ("41 loaded", "")


def test_a_full_disk_stops_the_command_that_fills_the_cache_but_no_fit(install):
    shutil.rmtree(install.cache)
    out, err = install.run(DISK_FILLS_UP + FIT)
    assert out == "41 compiled"
    assert err.count("SearchWarning: The next run will compile again") == 1
    assert "Cannot fill the cache" in install.run(DISK_FILLS_UP + COMPILE, code=2)[1]
    assert install.files() == []


def test_each_kind_of_processor_has_its_own_files(install):
    before = {path: path.read_bytes() for path in install.files()}
    assert install.run(FIT, NUMBA_CPU_NAME="generic") == ("41 compiled", "")
    assert len(install.files()) == 2 * len(before)
    assert {path: path.read_bytes() for path in before} == before


def test_a_user_without_a_home_can_fit(install):
    homeless = "import os, pwd; del os.environ['HOME']; pwd.getpwuid = {}.__getitem__\n"
    before = sorted(install.root.iterdir())
    out, err = install.run(homeless + FIT, NUMBA_CACHE_DIR="", XDG_CACHE_HOME="", HOME="/")
    assert out == "41 compiled"
    assert "no home folder" in err
    assert sorted(install.root.iterdir()) == before


def test_if_numbas_internals_change_its_own_files_go_to_the_same_folder(install):
    deaf = """
from numba.core.caching import Cache
Cache._cache_file = property(lambda self: self.own, lambda self, files: vars(self).setdefault("own", files))"""
    assert [install.run(deaf + FIT)[0] for _ in range(2)] == ["41 compiled", "41 loaded"]
    assert {path.parent for path in install.root.rglob("*.nbi")} == set(install.cache.iterdir())


def test_a_users_own_kernels_are_cached_as_numba_would(install):
    (install.root / "own.py").write_text("import numba\n@numba.njit(cache=True)\ndef one(): return 1")
    out, _ = install.run("import slimpyomo.kernels.tiny.samples, own; print(own.one.stats.cache_path)")
    assert Path(out).parent == install.cache
    assert Path(out) != install.files()[0].parent


@pytest.mark.skipif(joblib.cpu_count() < 2, reason="one core starts no second process")
@pytest.mark.parametrize(
    ("script", "ending", "code"),
    [(COMPILE, signal.SIGTERM, 130), (FIT, signal.SIGTERM, -signal.SIGTERM), (FIT, signal.SIGKILL, -signal.SIGKILL)],
    ids=["command", "library", "killed"],
)
def test_the_second_process_ends_with_the_first(install, script, ending, code):
    install.add_samples(ENDLESS_HELPER)
    os.mkfifo(install.root / "helper")
    with install.start(script) as first, (install.root / "helper").open() as pipe:
        second = int(pipe.readline())
        first.send_signal(ending)
        if not select.select([pipe], [], [], 60)[0]:
            os.kill(second, signal.SIGKILL)
            pytest.fail("The second process lives on.")
    assert first.returncode == code
    assert {path.suffix for path in install.files()} == {".nbc"}


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_is_not_lost_where_python_ignores_exceptions(install, name):
    install.add_samples(f"""
import signal
class Native:
    def __del__(self): signal.raise_signal(signal.{name})
def call_first():
    Native()
    caller(20)
""")
    before = install.files()
    in_foreground = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
    out, err = install.run(in_foreground + COMPILE, code=130)
    assert (out, install.files()) == ("", before)
    assert "Traceback" not in err
