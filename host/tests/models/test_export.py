"""What `export` writes, and what it spares in a folder that it wrote before."""

import json
import re
import shutil
from pathlib import Path

import pytest

from rotorwatch.bindings.pipeline import arena_bytes
from rotorwatch.models import load_model
from rotorwatch.models.export import sources

STORED = Path(__file__).parents[1] / "stored"
CLASSIFIER, BASELINE = STORED / "auto-1.rwm", STORED / "baseline-1.rwm"
CONFIG = "edge_c/include/rotorwatch/config.h"


def switched_on(folder):
    return set(re.findall(r"#define RW_WITH_(\w+) 1", (folder / CONFIG).read_text()))


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def edit(path):
    path.write_text(path.read_text() + "/* mine */\n")


@pytest.fixture
def released(tmp_path):
    """A folder that release 0.1.0 exported from CLASSIFIER."""
    shutil.unpack_archive(STORED / "export-0.1.0.tar.gz", tmp_path / "released")
    return tmp_path / "released"


def test_an_exported_table_is_a_model_again(cli, model_file, tmp_path):
    assert cli("export", model_file, "-o", tmp_path / "m.bin").status == 0
    original, exported = load_model(model_file), load_model(tmp_path / "m.bin")
    assert (exported.table.data, exported.signal) == (original.table.data, original.signal)


@pytest.mark.parametrize("name", ["model.c", "notes"])
def test_a_file_of_another_kind_is_not_made_a_folder(cli, model_file, tmp_path, name):
    (tmp_path / "notes").write_text("mine")
    assert "a .bin or .h file, or a folder" in cli("export", model_file, "-o", tmp_path / name).err
    assert not (tmp_path / name).is_dir()


def test_export_never_overwrites_a_users_files(cli, model_file, tmp_path):
    (tmp_path / "main.c").write_text("mine")
    assert "holds other files" in cli("export", model_file, "-o", tmp_path).err
    cli("export", model_file, "-o", tmp_path / "new")
    (tmp_path / "new" / "main.c").write_text("mine")
    assert cli("export", model_file, "-o", tmp_path / "new").status == 0
    assert (tmp_path / "main.c").read_text() == (tmp_path / "new" / "main.c").read_text() == "mine"


@pytest.mark.parametrize(
    ("model", "part"),
    [("auto", "DISCRIMINANT"), ("klid", "KLID"), ("chmm", "CHMM"), ("baseline", "MONITOR")],
)
def test_only_what_the_model_needs_is_switched_on(cli, tmp_path, model, part):
    said = cli("export", STORED / f"{model}-1.rwm", "-o", tmp_path).out
    assert switched_on(tmp_path) == {part}
    assert f"core: {part.lower()}." in said


def test_a_folder_remembers_the_parts_that_were_asked_for(cli, tmp_path):
    cli("export", CLASSIFIER, "-o", tmp_path, "--with", "monitor,chmm")
    cli("export", STORED / "klid-1.rwm", "-o", tmp_path)
    assert switched_on(tmp_path) == {"KLID", "CHMM", "MONITOR"}
    cli("export", CLASSIFIER, "-o", tmp_path, "--with", "none")
    assert switched_on(tmp_path) == {"DISCRIMINANT"}


def test_a_model_stays_in_its_folder_until_its_header_is_deleted(cli, tmp_path):
    cli("export", BASELINE, "-o", tmp_path, "--name", "fan")
    cli("export", CLASSIFIER, "-o", tmp_path)
    assert switched_on(tmp_path) == {"DISCRIMINANT", "MONITOR"}
    (tmp_path / "rotorwatch_model_fan.h").unlink()
    cli("export", CLASSIFIER, "-o", tmp_path)
    assert switched_on(tmp_path) == {"DISCRIMINANT"}
    assert not list(tmp_path.glob("*fan*"))
    assert "fan" not in (tmp_path / "main.c").read_text()


@pytest.mark.parametrize(
    ("output", "option", "value"),
    [
        *(("new", "--name", n) for n in ("", "Pump", "2a", "a b", "a__b", "../a", "a\n", "a" * 33)),
        ("new", "--with", "monitors"),
        ("new.h", "--with", "monitor"),
        ("new.bin", "--name", "pump"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_refused(cli, tmp_path, output, option, value):
    outcome = cli("export", CLASSIFIER, "-o", tmp_path / output, option, value)
    assert outcome.status != 0
    assert option in outcome.err
    assert not list(tmp_path.iterdir())


def test_edits_are_named_and_kept_unless_forced(cli, tmp_path):
    cli("export", CLASSIFIER, "-o", tmp_path)
    for name in ("edge_c/src/pipeline.c", "rotorwatch_model.h", "main.c"):
        edit(tmp_path / name)
    before = contents(tmp_path)
    refusal = cli("export", BASELINE, "-o", tmp_path).err
    assert ": edge_c/src/pipeline.c, rotorwatch_model.h. " in refusal
    assert "--force" in refusal
    assert contents(tmp_path) == before
    assert cli("export", BASELINE, "-o", tmp_path, "--force").status == 0
    assert [p.name for p, data in contents(tmp_path).items() if b"/* mine" in data] == ["main.c"]


def test_other_line_endings_are_no_edit(cli, tmp_path):
    cli("export", CLASSIFIER, "-o", tmp_path)
    (tmp_path / CONFIG).write_bytes((tmp_path / CONFIG).read_bytes().replace(b"\n", b"\r\n"))
    assert cli("export", BASELINE, "-o", tmp_path).status == 0


def test_a_dropped_source_goes_and_a_users_own_stays(cli, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sources, "PACKAGED", shutil.copytree(sources.PACKAGED, tmp_path / "older"))
        (sources.PACKAGED / "edge_c/src/dropped.c").touch()
        cli("export", CLASSIFIER, "-o", tmp_path / "folder")
    src = tmp_path / "folder/edge_c/src"
    (src / "own.c").touch()
    assert (src / "dropped.c").exists()
    assert cli("export", CLASSIFIER, "-o", tmp_path / "folder").status == 0
    assert (src / "own.c").exists()
    assert not (src / "dropped.c").exists()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"version": 2}, "newer rotorwatch"),
        ({"tables": {"": "AAAA"}}, "damaged"),
        ({"sha256": {"../outside": ""}}, "damaged"),
    ],
)
def test_a_manifest_that_cannot_be_followed_changes_nothing(cli, tmp_path, change, reason):
    (tmp_path / "outside").touch()
    manifest = tmp_path / "folder" / "rotorwatch_export.json"
    cli("export", CLASSIFIER, "-o", manifest.parent)
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    before = contents(tmp_path)
    assert reason in cli("export", BASELINE, "-o", manifest.parent, "--force").err
    assert contents(tmp_path) == before


def test_a_released_folder_becomes_a_new_one_with_every_part(cli, released, tmp_path):
    assert cli("export", BASELINE, "-o", released, "--name", "fan").status == 0
    cli("export", CLASSIFIER, "-o", tmp_path / "new", "--with", "all")
    cli("export", BASELINE, "-o", tmp_path / "new", "--name", "fan")
    assert contents(released) == contents(tmp_path / "new")


def test_edits_in_a_released_folder_are_found_too(cli, released):
    edit(released / "edge_c/src/fft.c")
    selftest = released / "rotorwatch_selftest.h"
    selftest.write_text(selftest.read_text().replace("TOLERANCE 1.0", "TOLERANCE 5.0"))
    refusal = cli("export", CLASSIFIER, "-o", released).err
    assert ": edge_c/src/fft.c, rotorwatch_selftest.h. " in refusal


@pytest.mark.parametrize("name", ["model.h", "model.bin"])
@pytest.mark.parametrize(
    "change",
    [lambda _: b"mine", lambda data: data + b"/**/", lambda data: data.replace(b"x", b"y", 1)],
    ids=["unrelated", "added to", "changed"],
)
def test_a_single_file_is_replaced_only_if_unedited_or_forced(cli, tmp_path, name, change):
    path = tmp_path / name
    for model in (BASELINE, CLASSIFIER):
        assert cli("export", model, "-o", path).status == 0
    exported = path.read_bytes()
    path.write_bytes(change(exported))
    assert "--force" in cli("export", CLASSIFIER, "-o", path).err
    assert path.read_bytes() == change(exported)
    assert cli("export", CLASSIFIER, "-o", path, "--force").status == 0
    assert path.read_bytes() == exported


def test_a_released_header_is_replaced_only_if_unedited(cli, released):
    header = released / "rotorwatch_model.h"
    (released / "mine.h").write_text(header.read_text().replace("{", "{ /* mine */"))
    assert "--force" in cli("export", BASELINE, "-o", released / "mine.h").err
    assert cli("export", BASELINE, "-o", header).status == 0
    assert cli("export", BASELINE, "-o", released).status == 0


@pytest.mark.parametrize("exported_before", [False, True])
def test_a_header_exported_into_a_folder_is_no_edit_and_keeps_its_model(
    cli, tmp_path, exported_before
):
    if exported_before:
        cli("export", STORED / "klid-1.rwm", "-o", tmp_path)
    cli("export", CLASSIFIER, "-o", tmp_path / "rotorwatch_model.h")
    header = (tmp_path / "rotorwatch_model.h").read_bytes()
    assert cli("export", BASELINE, "-o", tmp_path, "--name", "fan").status == 0
    assert (tmp_path / "rotorwatch_model.h").read_bytes() == header
    assert switched_on(tmp_path) == {"DISCRIMINANT", "MONITOR"}


def test_no_arena_grows_without_a_new_revision():
    """When one must grow, raise RW_ARENA_REVISION in arena.h and give its sizes here."""
    bytes_by_revision = {
        1: {"auto": 16808, "klid": 16600, "chmm": 16760, "baseline": 18208},
        2: {"auto": 16808, "klid": 16600, "chmm": 16760, "baseline": 18464},
        3: {"auto": 16808, "klid": 16600, "chmm": 16760, "baseline": 23064},
        4: {"auto": 16808, "klid": 16600, "chmm": 16760, "baseline": 23088},
        5: {"auto": 16808, "klid": 16600, "chmm": 16760, "baseline": 23600},
    }
    for model, promised in bytes_by_revision[sources.arena_revision()].items():
        assert arena_bytes(load_model(STORED / f"{model}-1.rwm").table) <= promised
