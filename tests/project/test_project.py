"""Finding a project, its settings, `init` and `remove`."""

import tomllib

import pytest
from support import memwatchd, posix_only

from memwatchd import __version__
from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.base.errors import SettingsError
from memwatchd.project.locate import find_root
from memwatchd.project.registry import registered
from memwatchd.project.settings import Settings, machine_codepages


def create(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("mine\n")


def markdown(root):
    return {path.relative_to(root).as_posix() for path in root.rglob("*.md")}


@pytest.mark.parametrize(
    ("names", "start", "root"),
    [
        (["p/memory/a.md", "p/src/x"], "p/src", "p"),
        (["p/memory/HANDOFF.md"], "p/memory", "p"),
        (["p/Memory/daily/a.md"], "p/Memory/daily", "p"),
        (["p/.claude/memory/MEMORY.md"], "p/.claude/memory", "p"),
        (["p/handoff.md", "p/src/x"], "p/src", "p"),
        (["p/memory/a.md", "p/src/memory/README.md", "p/src/memory/heap.c"], "p/src", "p"),
        (["p/memory/a.md", "p/docs/memory.md"], "p/docs", "p"),
        (["p/memory/diary.md", "p/memory/sync.py"], "p", "p"),
        (["memory/a.md", "p/.git/HEAD"], "p", None),
        (["home/memory/a.md", "home/p/x"], "home/p", None),
    ],
)
def test_the_project_around_a_folder(tmp_path, names, start, root):
    create(tmp_path, *names)
    assert find_root(find_app_dirs(), tmp_path / start) == (root and tmp_path / root)


@pytest.mark.parametrize(("language", "word"), [("en", "Handoff"), ("zh", "交接")])
def test_init_creates_registers_and_repeats_harmlessly(tmp_path, language, word):
    root = tmp_path.resolve() / "new"
    root.mkdir()
    memwatchd("init", "--lang", language, cwd=root)
    assert markdown(root) == {f"memory/{name}.md" for name in ("HANDOFF", "mistakes", "MEMORY", "diary")}
    assert word in (root / "memory/HANDOFF.md").read_text("utf-8")
    assert tomllib.loads((root / ".memwatchd.toml").read_text("utf-8"))["markers"] == list(Settings().markers)
    assert "Created" not in memwatchd("init", root / "memory")
    assert list(registered(find_app_dirs())) == [root]
    memwatchd("check", root)
    memwatchd("remove", cwd=root / "memory")
    assert registered(find_app_dirs()) == {}
    assert "not registered" in memwatchd("remove", root, expect=2)


@pytest.mark.parametrize(
    ("existing", "created_in"),
    [
        (["memory-bank/handoff.md"], "memory-bank/"),
        ([".claude/memory/HANDOFF.md"], ".claude/memory/"),
        (["HANDOFF.md"], ""),
        (["Handoff.md", "memory/odds.md"], "memory/"),
        (["memory/cache.py", "HANDOFF.md"], ""),
    ],
)
def test_init_adopts_a_layout_and_never_overwrites(tmp_path, existing, created_in):
    root = tmp_path / "old"
    create(root, *existing)
    memwatchd("init", root)
    assert markdown(root) - set(existing) == set()
    memwatchd("remember", "Quote every path.", cwd=root)
    assert markdown(root) - set(existing) == {f"{created_in}notes.md"}
    assert all((root / name).read_text() == "mine\n" for name in existing)


def test_init_keeps_out_of_a_source_folder_called_memory(tmp_path):
    create(tmp_path / "p", "memory/heap.py")
    memwatchd("init", tmp_path / "p")
    assert "memory-bank/HANDOFF.md" in markdown(tmp_path / "p")


def test_init_lists_the_damage_already_there(box):
    box.write("a.md", "[auto] committed\n")
    box.commit()
    output = box.cli("init", "--no-templates")
    assert "memory/a.md:1" in output
    assert "memwatchd fix" in output
    assert markdown(box.root) == {"memory/a.md"}
    assert box.read("a.md") == "[auto] committed\n"


def test_init_refuses_the_home_folder(home):
    assert "home folder" in memwatchd("init", cwd=home, expect=2)


def test_memory_at_the_root_is_guarded_by_name_only(tmp_path):
    root = tmp_path / "p"
    create(root, "docs/notes.md")
    for name in ("HANDOFF.md", "README.md", "docs/notes.md"):
        (root / name).write_text("[auto] x\n")
    memwatchd("fix", cwd=root)
    assert [(root / name).read_text() for name in ("HANDOFF.md", "README.md", "docs/notes.md")] == [
        "",
        *["[auto] x\n"] * 2,
    ]


def test_a_projects_settings_go_over_the_users_however_they_were_saved(box):
    find_app_dirs().create()
    find_app_dirs().settings_file.write_text('markers = ["x"]\nfiles = ["CLAUDE.md"]\n')
    box.settings('\ufeffmarkers = ["[bot]"]\r\ncodepages = ["GBK", 437]')
    assert box.load().settings == Settings(
        files=("CLAUDE.md",), markers=("[bot]",), codepages=("cp936", "cp437")
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b'roles = ["x"]', "`roles` must be a table"),
        (b'markers = "[auto]"', "`markers` must be a list"),
        (b'markers = [" "]', "not empty"),
        (b'codepages = ["rot13"]', "`codepages` must be"),
        (b"remind_every_minutes = -1", "number of minutes"),
        (b"folder = ", "not valid TOML"),
        (b"files = " + b"[" * 5000, "nested too deeply|not valid TOML"),
        ('folder = "x"'.encode("utf-16"), "not UTF-8"),
    ],
    ids=range(8),
)
def test_a_bad_setting_names_the_file_and_the_fix(box, text, message):
    (box.root / ".memwatchd.toml").write_bytes(text)
    with pytest.raises(SettingsError, match=rf"\.memwatchd\.toml.*({message})"):
        box.load()


@posix_only
@pytest.mark.parametrize(
    ("locale", "pages"),
    [("zh_CN.UTF-8", ("cp936",)), ("zh_TW", ("cp950",)), ("ru_RU", ("cp1251", "cp866")), ("C", ())],
)
def test_code_pages_follow_the_locale(monkeypatch, locale, pages):
    monkeypatch.setenv("LANG", locale)
    assert machine_codepages() == pages


def test_version():
    assert memwatchd("--version") == f"memwatchd {__version__}\n"
