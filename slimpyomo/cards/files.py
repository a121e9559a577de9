"""The envelope of a saved card: versioned JSON, written atomically."""

import json
import math
import os
import shutil
import uuid
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

from slimpyomo.errors import InputError

FORMAT, VERSION = "slimpyomo-card", 3

FilePath = str | os.PathLike[str]


def write_atomically(path: FilePath, text: str) -> None:
    """Write a file whole or not at all, so that a failure leaves the old one as it was."""
    target = Path(os.path.realpath(path))
    draft = target.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        content = text.encode()
        if Path(path).exists() and not Path(path).is_file():  # a pipe or a device must not be replaced
            Path(path).write_bytes(content)
            return
        draft.write_bytes(content)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except UnicodeEncodeError as error:
        raise InputError(f"Cannot write {os.fspath(path)}: a name or label is not valid text. Rename it.") from error
    except OSError as error:
        raise InputError(f"Cannot write {os.fspath(path)}: {error.strerror}. Choose another path.") from error
    finally:
        if os.path.exists(draft):
            draft.unlink()


def write_card(path: FilePath, card: Any) -> None:
    fields = asdict(card)
    for name in fields.keys() & {"bands", "coverage"}:
        fields[name] = [counts._asdict() for counts in fields[name]]
    fields["counts"] = {column: counts._asdict() for column, counts in fields["counts"].items()}
    fields["counted_for"] = card._fingerprint if card.bands else None
    if "strata" in fields:
        fields["strata"] = [[label, _finite_or_text(intercept)] for label, intercept in fields["strata"].items()]
    if "intercepts" in fields:
        fields["intercepts"] = list(map(_finite_or_text, fields["intercepts"]))
    try:
        text = json.dumps({"format": FORMAT, "version": VERSION} | fields, indent=1, ensure_ascii=False)
    except TypeError as error:
        raise InputError(f"Cannot save this card: {error}. Use text, numbers or booleans as labels.") from error
    write_atomically(path, text + "\n")


def _finite_or_text(value: float) -> float | str:
    return value if math.isfinite(value) else str(value)


def read_card(path: FilePath) -> dict[str, Any]:
    """Return the fields of a saved card. Those that an earlier version lacks are optional."""
    name = os.fspath(path)
    try:
        fields = json.loads(Path(path).read_bytes(), object_pairs_hook=_without_repeats)
        json.dumps(fields, ensure_ascii=False).encode()  # an escape may stand for half a character
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}. Check the path.") from error
    except (ValueError, RecursionError) as error:
        raise damaged(path, f"it is not valid JSON ({error})") from error
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise InputError(f"{name} is not a slimpyomo card. Load a file that card.save() wrote.")
    version = fields.get("version")
    if type(version) is not int or version < 1:
        raise damaged(path, "it has no format version")
    if version > VERSION:
        raise InputError(
            f"{name} has the newer card format {version}; this release reads {VERSION}. Upgrade slimpyomo."
        )
    return fields


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for name, count in Counter(name for name, _ in pairs).items():
        if count > 1:
            raise ValueError(f"it gives {name!r} twice")
    return dict(pairs)


def damaged(path: FilePath, cause: str) -> InputError:
    return InputError(f"The card file {os.fspath(path)} is damaged: {cause}. Restore it, or save the card again.")
