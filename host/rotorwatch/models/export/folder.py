"""Writes or renews an exported folder, and spares what its user has edited."""

from collections.abc import Collection, Mapping
from pathlib import Path

from rotorwatch.errors import InputError
from rotorwatch.files import atomic_path, explain, write_together
from rotorwatch.models.export import headers
from rotorwatch.models.export.band_limit import with_band_limit
from rotorwatch.models.export.edits import digest
from rotorwatch.models.export.manifest import MANIFEST, Manifest, read_manifest
from rotorwatch.models.export.parts import PARTS, needed_parts
from rotorwatch.models.export.sources import packaged_files
from rotorwatch.models.model import Model

EXAMPLE = ("main.c", "CMakeLists.txt")  # these are there to be edited, and then stay as they are


def export_folder(
    model: Model, folder: Path, name: str, extra_parts: frozenset[str] | None, force: bool
) -> tuple[str, ...]:
    """Returns the parts that are switched on."""
    try:
        earlier = read_manifest(folder)
        models = {
            other: held
            for other, held in earlier.models.items()
            if (folder / headers.named(headers.MODEL_HEADER, other)).exists()
        } | {name: model}
        extra = earlier.extra_parts if extra_parts is None else extra_parts
        parts = extra.union(*map(needed_parts, models.values()))
        files = _contents(models, parts)
        digests = {path: digest(data) for path, data in files.items()}
        _renew(folder, files, earlier, Manifest(models, extra, digests), force)
    except OSError as error:
        raise InputError(f"cannot write {error.filename or folder}: {explain(error)}") from error
    return tuple(part for part in PARTS if part in parts)


def _contents(models: Mapping[str, Model], parts: Collection[str]) -> dict[str, bytes]:
    """Every model's headers are written again, since the RAM that it needs depends on the core."""
    files = packaged_files(parts)
    files["main.c"] = headers.named(files["main.c"], next(iter(models)))
    for name, model in zip(models, map(with_band_limit, models.values()), strict=True):
        files[headers.named(headers.MODEL_HEADER, name)] = headers.model_header(model, name)
        files[headers.named(headers.SELFTEST_HEADER, name)] = headers.selftest_header(model, name)
    return {path: text.encode() for path, text in files.items()}


def _renew(
    folder: Path, files: Mapping[str, bytes], earlier: Manifest, manifest: Manifest, force: bool
) -> None:
    found = {
        path: digest((folder / path).read_bytes())
        for path in sorted({*files, *earlier.digests})
        if (folder / path).exists()
    }
    edited = [
        path
        for path, present in found.items()
        if present not in (earlier.digests.get(path), manifest.digests.get(path))
    ]
    if (at_risk := [path for path in edited if path not in EXAMPLE]) and not force:
        raise InputError(
            f"nothing was written, since edits in {folder} would be lost: {', '.join(at_risk)}. "
            "Save them elsewhere, then export with --force"
        )
    changed = {
        folder / path: data
        for path, data in files.items()
        if found.get(path) != manifest.digests[path] and not (path in EXAMPLE and path in edited)
    }
    folder.mkdir(parents=True, exist_ok=True)
    # The manifest is replaced last, so that the next export can finish one that was cut short.
    with atomic_path(folder / MANIFEST) as scratch:
        scratch.write_bytes(manifest.encode())
        write_together(changed)
        for dropped in found.keys() - files.keys():
            (folder / dropped).unlink()
