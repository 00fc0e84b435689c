import gzip
import io
import zipfile

import pytest

from compartment import FileUnusable, InvalidInput, TooLarge, UnknownFormat
from compartment_integrations.importers import import_file, limits


def zipped(**members):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writing:
        for name, content in members.items():
            writing.writestr(name, content)
    return archive.getvalue()


UNKNOWN = {
    "package.json": ('{"name": "shop", "version": "1.0"}', "keys are 'name', 'version'"),
    "numbers.json": ("[1, 2, 3]", "no JSON records"),
    "prices.csv": ("item,type\nmug,text\n", "no column named `text`"),
    "page.txt": ("<!DOCTYPE html><p>Hello</p>", "HTML"),
    "config.yaml": ("port: 80\n", ".yaml file"),
    "paper": (b"%PDF-1.7\n", "PDF"),
    "noise.txt": (bytes(range(128)), "not a text file"),
    "sheet.xlsx": (zipped(**{"[Content_Types].xml": ""}), "Excel"),
    "photos.zip": (zipped(**{"kiln.jpg": ""}), "nothing in a known format"),
}


@pytest.mark.parametrize("name", UNKNOWN)
def test_an_unknown_format_is_refused_by_name(vault, file, name):
    content, what = UNKNOWN[name]
    with pytest.raises(UnknownFormat) as refusal:
        import_file(vault, file(name, content))

    assert name in refusal.value.message
    assert what in refusal.value.message


def test_a_chat_export_is_pointed_to_its_own_command(vault, samples):
    with pytest.raises(InvalidInput, match="conversations import"):
        import_file(vault, samples / "chatgpt.json")


def test_an_empty_file_is_said_to_be_empty(vault, file):
    assert "holds no records" in import_file(vault, file("export.json", "")).notices[0]


def test_neither_the_vault_nor_a_missing_file_is_read(vault, path):
    for unusable in (path, path.with_name("missing.json")):
        with pytest.raises(FileUnusable):
            import_file(vault, unusable)


BEYOND = {
    "deep.jsonl": lambda: '{"text": "Kept?"}\n' * 300 + '{"text": "a", "b": ' + "[" * 101 + "]" * 101 + "}",
    "deeper.json": lambda: '[{"memory": "Kept?"}, ' + "[" * 100_000,
    "deep.md": lambda: "---\na: " + "[" * 101 + "]" * 101 + "\n---\nKept?",
    "bomb.zip": lambda: zipped(**{"a.txt": "Kept?\n" + " " * 30 * limits.MIB}),
    "bomb.txt.gz": lambda: gzip.compress(b"Kept?\n" + b" " * 30 * limits.MIB),
    "nested.zip": lambda: zipped(**{"a.txt.gz": gzip.compress(b"Kept?\n" + b" " * 30 * limits.MIB)}),
}


@pytest.mark.parametrize("name", BEYOND)
def test_a_file_beyond_a_limit_is_refused_whole(vault, file, name):
    with pytest.raises(TooLarge):
        import_file(vault, file(name, BEYOND[name]()))

    assert vault.list() == []


@pytest.mark.parametrize("start", ["", '[{"memory": "'])
def test_an_endless_record_is_refused(vault, file, monkeypatch, start):
    monkeypatch.setattr(limits, "RECORD_CHARS", limits.MIB)
    with pytest.raises(TooLarge, match="line 1"):
        import_file(vault, file("endless", start + "a" * 2 * limits.MIB))


def test_a_download_that_broke_off_is_called_damaged(vault, file):
    with pytest.raises(InvalidInput, match="damaged"):
        import_file(vault, file("export.zip", zipped(**{"a.txt": "Kept?"})[:-20]))
