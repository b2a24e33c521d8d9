"""A tar's members that look like samples are read, or get one warning."""

import io
import subprocess
import tarfile
import warnings

import pytest

import writing
from headrace import fn
from helpers import build, own_warnings, texts


def entry(name, type=tarfile.REGTYPE):
    info = tarfile.TarInfo(name)
    info.type, info.linkname = type, "a.jpg" * (type in (tarfile.LNKTYPE, tarfile.SYMTYPE))
    return info


def tar(*members):
    """From names or entries. A regular member holds its own name."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for member in members:
            info = entry(member) if isinstance(member, str) else member
            data = info.name.encode() * isinstance(member, str)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


@pytest.fixture
def read(tmp_path):
    """The first output of an epoch, the warnings, and how many members are left out."""

    def run(*archives, ext="jpg", **arguments):
        paths = [tmp_path / f"{index}.tar" for index in range(len(archives))]
        for path, data in zip(paths, archives, strict=True):
            path.write_bytes(data)
        pipeline = build(
            lambda: fn.readers.webdataset(paths=paths, ext=ext, name="r", **arguments), 1
        )
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            samples = texts(pipeline.run()[0].at(0) for _ in range(pipeline.epoch_size("r")))
        return (
            samples,
            [str(w.message) for w in own_warnings(caught)],
            pipeline.reader_contents().left_out,
        )

    return run


@pytest.mark.parametrize(
    ("member", "cause"),
    [
        ("22.05.jpg", "22.05.jpg: its extension, which starts at the first dot"),
        ("a.copy.jpg", "a.copy.jpg: its extension"),
        ("c.jpeg", "c.jpeg: its extension"),
        ("c.npy", "c.npy: its extension"),
        ("0003", "0003: its extension"),
        ("d/.c.jpg", "d/.c.jpg: it is hidden"),
        ("b.png", "b.png: another member of its sample gives the same output"),
        (entry("c.jpg", tarfile.LNKTYPE), "c.jpg: it is a link"),
        (entry("c.jpg", tarfile.SYMTYPE), "c.jpg: it is a link"),
    ],
    ids=range(9),
)
def test_a_lost_member_is_named_with_the_cause(read, member, cause):
    samples, (warning,), left_out = read(tar("a.jpg", "b.jpg", member), ext="jpg;png")
    assert (samples, left_out) == (["a.jpg", "b.jpg"], 1)
    assert warning.startswith("1 member(s) look like samples")
    assert f"0.tar:{cause}" in warning


def test_a_sample_that_has_only_its_other_parts(read):
    samples, (warning,), _ = read(tar("a.jpg", "a.json", "b.json", "c.jpg", "c.json"))
    assert samples == ["a.jpg", "c.jpg"]
    assert "0.tar:b.json" in warning


def test_a_link_warns_even_if_incomplete_samples_are_skipped(read):
    data = tar("a.jpg", "a.cls", entry("b.jpg", tarfile.LNKTYPE), "b.cls")
    samples, (warning,), _ = read(data, ext=["jpg", "cls"], missing_component_behavior="skip")
    assert samples == ["a.jpg"]
    assert "b.jpg: it is a link" in warning


def test_all_archives_share_one_warning(read):
    archives = [tar("a.jpg"), *[tar("b.jpg", "2.5.jpg", "1.5.jpg")] * 20]
    _, (warning,), left_out = read(*archives)
    assert left_out == 40
    assert warning.startswith("40 member(s)")
    assert "/1.tar:2.5.jpg" in warning


def test_an_index_does_not_hide_dotted_names(read, tmp_path):
    data = tar("a.jpg", "a.cls", "22.05.jpg", "22.05.cls")
    (tmp_path / "index").write_text(writing.tar_index(data))
    samples, (warning,), _ = read(data, index_paths=tmp_path / "index")
    assert samples == ["a.jpg"]
    assert "22.05.jpg" in warning


def test_notes_folders_and_unwanted_parts_get_no_warning(read):
    parts = [f"{key}.{end}" for end in ("jpg", "cls", "seg.jpg") for key in "abc"]
    notes = ["README", "LICENSE.txt", "stats.json", ".DS_Store", "__MACOSX/._a.jpg", "b.depth.npy"]
    folders = [entry("d", tarfile.DIRTYPE), entry("old/", tarfile.AREGTYPE), entry("label", b"V")]
    assert read(tar(*notes, *folders, *parts)) == (["a.jpg", "b.jpg", "c.jpg"], [], 12)


def test_a_repeated_name_is_another_sample(read):
    assert read(tar("a.jpg", "a.jpg", "b.jpg", "a.jpg")) == (
        ["a.jpg", "a.jpg", "b.jpg", "a.jpg"],
        [],
        0,
    )


@pytest.mark.parametrize(
    "options",
    [["--format=gnu"], *(["--format=pax", f"--sparse-version={v}"] for v in ("0.0", "0.1", "1.0"))],
    ids=lambda options: options[-1],
)
def test_the_members_after_a_sparse_file_are_read(read, tmp_path, options):
    with open(tmp_path / "holes.jpg", "wb") as file:
        for piece in range(40):  # more than a header's map holds
            file.seek(piece << 16)
            file.write(b"x")
    (tmp_path / "z.jpg").write_text("z")
    command = ["tar", "--sparse", *options, "-c", "holes.jpg", "z.jpg"]
    data = subprocess.check_output(command, cwd=tmp_path)
    if len(data) > 40 << 15:
        pytest.skip("this file system has no holes")
    samples, (warning,), _ = read(data)
    assert samples == ["z"]
    assert "0.tar:holes.jpg: it is a link or a sparse file" in warning


def test_other_bytes_after_the_end_marker(read):
    data = tar("a.jpg")
    samples, (warning,), _ = read(data + b"a signature" * 100)
    assert samples == ["a.jpg"]
    assert f"from byte {len(data)}, after the end marker" in warning
