import json
import os
import stat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from compartment.errors import Busy, FileUnusable
from compartment_integrations.hosts import backups, json_text, yaml_text
from compartment_integrations.hosts.config_file import ConfigFile

ENTRY = {"command": "C:\\Test Üser\\it's #1: x", "args": ["serve", "no"]}

SAMPLES = {
    "spread.json": '{\n    "a": 1.0,\n    "servers": {\n        "x": {"u": "http://h/*"}\n    }\n}\n',
    "compact.json": '{"servers":{"x":1},"a":"\\ud83d\\ude00"}',
    "tabs.json": '{\n\t"a": [1, {"servers": "}"}]\n}',
    "comments.json": '// top\n{\n /* "servers": {} */\n "servers": {\n  "x": 1 // why\n  // "y": 2\n }\n}\n',
    "json5.json": "{\n  e2e: +.5, 'it\\'s': 0xFF,\n  servers: {\n    x: 1, // last\n  },\n}\n",
    "only-comment.json": '{"servers": { // none yet\n}}',
    "windows.json": '\ufeff{\r\n  "servers": {}\r\n}\r\n',
    "block.yaml": "# top\nservers:\n    x:  'a'   # why\n    # y\n\n# next\nz: a\n  b\nl:\n- ~\n- yes\n",
    "literal.yaml": "---\nservers:\n  x: |\n    text\n\nother:\n",
    "empty-value.yaml": "servers:\n  x:\n\n# next\nother: 1\n",
    "flow.yaml": "servers: {x: 1}  # why\n",
    "empty-flow.yaml": "servers: {}\nother: 1\n",
    "alias.yaml": "base: &base {a: 1}\nservers:\n  x: *base\nother: 1\n",
    "windows.yaml": "\ufeffa: 1\r\n# end\r\n",
    "tables.toml": '# top\nmodel = "x" # why\n\n[servers.x]\ncommand = "x"\n\n# next\n[other]\na = 1\n',
    "inline.toml": 'servers = { x = { command = "x" } }\n',
    "dotted.toml": 'servers.x.command = "x"\nmodel = "y"\n',
    "scattered.toml": "[servers.x]\na = 1\n[other]\nb = 1\n[servers.y]\na = 2\n",
}


def write(folder, name, text):
    (folder / name).write_bytes(text.encode())
    return folder / name


def add(path):
    config = ConfigFile(path)
    config.set(("servers", "ours"), ENTRY)
    return config.save(first=True)


def remove(path):
    config = ConfigFile(path)
    config.delete(("servers", "ours"))
    config.prune(("servers",))
    config.release()


@pytest.mark.parametrize("name", SAMPLES)
def test_an_entry_is_added_after_a_backup_and_removed_to_the_byte(user, name):
    path = write(user, name, SAMPLES[name])
    before = ConfigFile(path).get()

    backup = add(path)

    assert backup.read_bytes() == SAMPLES[name].encode()
    assert ConfigFile(path).get() == before | {"servers": before.get("servers", {}) | {"ours": ENTRY}}
    for comment in ("top", "why", "next", "last", "none yet"):
        assert path.read_bytes().count(comment.encode()) == SAMPLES[name].count(comment)
    remove(path)
    assert path.read_bytes() == SAMPLES[name].encode()


@pytest.mark.parametrize("name", SAMPLES)
def test_removal_keeps_what_the_user_wrote_meanwhile(user, name):
    path = write(user, name, SAMPLES[name])
    newline = "\r\n" if "windows" in name else "\n"
    comment = f"{newline}{'//' if name.endswith('json') else '#'} mine{newline}"
    add(path)
    path.write_bytes(path.read_bytes() + comment.encode())

    remove(path)

    if name.endswith("toml"):
        assert path.read_text("utf-8").split() == (SAMPLES[name] + comment).split()
    else:
        assert path.read_bytes() == (SAMPLES[name] + comment).encode()


@pytest.mark.parametrize("text", ["", "\n", "// nothing yet"])
def test_a_blank_file_takes_an_entry(user, text):
    path = write(user, "blank.json", text)
    add(path)
    assert ConfigFile(path).get() == {"servers": {"ours": ENTRY}}
    assert path.read_text("utf-8").startswith(text.strip())


values = st.recursive(
    st.none() | st.integers() | st.text("a\"'\\/*#{}[],:- \né", max_size=6),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text("ab/{", min_size=1), inner, max_size=3)
    ),
    max_leaves=6,
)


@settings(max_examples=60, deadline=None)
@given(
    st.dictionaries(st.sampled_from("abcd"), values, min_size=1), values, st.sampled_from([None, 2, "yaml"])
)
def test_any_member_can_be_replaced_or_deleted(data, value, style):
    editor = yaml_text if style == "yaml" else json_text
    text = yaml_text.render({"top": data}) if style == "yaml" else json.dumps({"top": data}, indent=style)
    for key in [*data, "new"]:
        assert editor.parse(editor.assign(text, ("top", key), value)) == {"top": data | {key: value}}
    for key in data:
        rest = {name: kept for name, kept in data.items() if name != key}
        assert editor.parse(editor.delete(text, ("top", key))) == {"top": rest}


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("cut.json", b'{\n"a": [1,', "line 2"),
        ("list.json", b"[]", "named settings"),
        ("wrong.json", b'{"servers": []}', "`servers` is not a table"),
        ("utf16.json", "{}".encode("utf-16"), "not UTF-8"),
        ("deep.json", b"[" * 100_000, "nested too deeply"),
        ("bad.yaml", b"key: sk-secret\n  b: [", "line 2"),
        ("shared.yaml", b"a: &a {x: 1}\nservers: *a\n", "also change something else"),
        ("bad.toml", b"[a\n", "line 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_edited_safely_is_left_alone(user, name, content, reason):
    (user / name).write_bytes(content)
    with pytest.raises(FileUnusable, match=reason) as refusal:
        add(user / name)
    assert (user / name).read_bytes() == content
    assert "sk-secret" not in str(refusal.value)


@pytest.mark.skipif(os.name == "nt", reason="POSIX modes and links")
def test_a_linked_file_keeps_its_link_and_mode_and_its_backup_is_private(user):
    target = write(user, "dotfiles.json", "{}")
    target.chmod(0o664)
    (user / "link.json").symlink_to(target)

    backup = add(user / "link.json")

    assert (user / "link.json").is_symlink()
    assert "ours" in target.read_text("utf-8")
    assert (stat.S_IMODE(target.stat().st_mode), stat.S_IMODE(backup.stat().st_mode)) == (0o664, 0o600)


def test_a_read_only_file_is_not_replaced(user):
    path = write(user, "locked.json", "{}")
    path.chmod(0o444)
    with pytest.raises(FileUnusable, match="read-only"):
        add(path)
    assert path.read_text("utf-8") == "{}"


def test_a_write_by_the_host_during_an_edit_is_not_lost(user):
    path = write(user, "live.json", "{}")
    config = ConfigFile(path)
    config.set(("servers",), {})
    path.write_text('{"theirs": 1}')
    with pytest.raises(Busy):
        config.save(first=True)
    assert path.read_text("utf-8") == '{"theirs": 1}'


def test_old_backups_are_dropped_but_never_the_original(user):
    path = write(user, "often.json", "{ }")
    original = add(path)
    for number in range(backups.KEPT_BACKUPS + 5):
        config = ConfigFile(path)
        config.set(("servers", "ours"), number)
        config.save(first=False)
    assert len(list(original.parent.glob("*.bak"))) == backups.KEPT_BACKUPS + 1
    remove(path)
    assert path.read_text("utf-8") == "{ }"
