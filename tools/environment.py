"""Make .venv hold the extra named on the command line, at the versions in a constraints file.

An old Python must be able to run this far enough to say that it is too old.
"""

import hashlib
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
LEAST = (3, 11)


def is_sound() -> bool:
    """Return whether .venv runs, is recent enough, and was made where it now is."""
    check = f"import pip, sys; sys.exit(sys.version_info < {LEAST})"
    try:
        runs = subprocess.call([PYTHON, "-c", check], stderr=subprocess.DEVNULL) == 0
        return runs and str(PYTHON) in (VENV / "bin" / "pip").read_text()
    except OSError:
        return False


def install(extra: str, constraints: str = "") -> None:
    if not is_sound():
        if sys.version_info[:2] < LEAST:
            sys.exit(
                "pbnotes needs Python {}.{} or later, and {} is {}.{}. Name a newer one, as in "
                "`make book PYTHON=python3.13`.".format(*LEAST, sys.executable, *sys.version_info)
            )
        venv.create(VENV, clear=True, symlinks=True, with_pip=True)
    inputs = b"".join(
        (ROOT / name).read_bytes() for name in ("pyproject.toml", constraints) if name
    )
    stamp, digest = VENV / f".installed-{extra}", hashlib.sha256(inputs).hexdigest()
    if stamp.exists() and stamp.read_text() == digest:
        return
    pins = (
        ["--constraint", constraints] if constraints else ["--upgrade", "--upgrade-strategy=eager"]
    )
    command = [str(PYTHON), "-m", "pip", "install", "--quiet", *pins, "--editable", f".[{extra}]"]
    status = subprocess.call(command, cwd=ROOT)
    if status:
        sys.exit(status)
    stamp.write_text(digest)


if __name__ == "__main__":
    install(*sys.argv[1:])
