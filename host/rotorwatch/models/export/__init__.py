"""A model for someone else's firmware: its table as bytes, as a C header, or with the core."""

from collections.abc import Callable, Iterable
from pathlib import Path

from rotorwatch.errors import InputError
from rotorwatch.files import StrPath, explain, write_bytes
from rotorwatch.models.export.band_limit import with_band_limit
from rotorwatch.models.export.edits import is_unedited_header, is_unedited_table
from rotorwatch.models.export.folder import export_folder
from rotorwatch.models.export.headers import check_name, model_header
from rotorwatch.models.export.parts import parse_parts
from rotorwatch.models.model import Model, load_model

_NOT_FOLDERS = (".c", ".cpp", ".hpp", ".hex", ".rwm")  # whoever types these expects a file


def export(
    model: Model | StrPath,
    path: StrPath,
    *,
    name: str | None = None,
    with_parts: str | Iterable[str] | None = None,
    force: bool = False,
) -> tuple[str, ...]:
    """Write the table to a `.bin` or `.h` file, or for any other name a folder that builds.

    The folder holds the core's sources, the table, self-test vectors and an example. Returns the
    parts of the core that are switched on in it.

    `name` goes into the C names, so that a program can hold several models. `with_parts` switches
    on more than the models need, and the folder remembers it. `force` replaces edited files.

    Another export into the folder renews its files, and removes sources that the core no longer
    has. Files of your own stay, and so do `main.c` and `CMakeLists.txt` once you have edited them.
    If you edited any other file, nothing is written. To take a named model out, delete its header
    and export another again.
    """
    loaded, target = load_model(model), Path(path)
    suffix = target.suffix.lower()
    if loaded.table.host_only:
        raise InputError(
            "this model's features come from EEMD, which runs on the host only: "
            "for a node, train with --method auto, klid or chmm"
        )
    if name is not None:
        check_name(name)
    if suffix not in (".bin", ".h"):
        if target.is_file() or suffix in _NOT_FOLDERS:
            raise InputError(f"cannot export to {target}: name a .bin or .h file, or a folder")
        extra = None if with_parts is None else parse_parts(with_parts)
        return export_folder(loaded, target, name or "", extra, force)
    if with_parts is not None:
        raise InputError(f"--with switches on parts of the core, and {target} holds only a table")
    loaded = with_band_limit(loaded)
    if suffix == ".h":
        _replace(target, model_header(loaded, name or "").encode(), is_unedited_header, force)
    elif name is None:
        _replace(target, loaded.table.data, is_unedited_table, force)
    else:
        raise InputError(f"--name goes into C names, and {target} has none")
    return ()


def _replace(target: Path, data: bytes, is_unedited: Callable[[bytes], bool], force: bool) -> None:
    try:
        present = target.read_bytes() if not force and target.is_file() else b""
    except OSError as error:
        raise InputError(f"cannot write {target}: {explain(error)}") from error
    if present and not is_unedited(present):
        raise InputError(
            f"nothing was written, since {target} was edited or is not an export. "
            "Name another file, or replace it with --force"
        )
    write_bytes(target, data)
