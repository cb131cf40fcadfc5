"""The page, used as a person would use it."""

import shlex
import shutil

import pytest
from chromium import launch
from playwright.sync_api import expect
from support import Sandbox, memwatchd, need

from memwatchd.text.formatting import units

pytestmark = pytest.mark.slow

SECTIONS = ("Briefing", "Findings", "Timeline", "Entries", "Rules")
DIARY = "".join(
    f"## 2026-03-{day:02}\n\n"
    + "".join(f"- Shipped part {day}.{n} of the checkout page, behind its flag 🚩.\n" for n in range(10))
    for day in range(1, 29)
)


@pytest.fixture(scope="module")
def browser():
    need("chromium")
    with launch() as browser:
        yield browser


@pytest.fixture
def view(browser, tmp_path):
    """Writes a folder's page and opens it. It must ask for nothing, and log nothing."""
    context = browser.new_context(offline=True, permissions=["clipboard-read", "clipboard-write"])
    page, out, trouble = context.new_page(), tmp_path / "page.html", []
    page.set_default_timeout(15_000)
    page.on("request", lambda request: request.url.startswith(out.as_uri()) or trouble.append(request.url))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))

    def view(folder, section=None):
        memwatchd("view", "--out", out, cwd=folder)
        page.goto(out.as_uri())
        if section:
            page.get_by_role("link", name=section).click()
        return page

    view.trouble = trouble
    yield view
    context.close()
    assert not trouble


@pytest.fixture
def filled(box):
    box.write("HANDOFF.md", "- Next: retry the webhooks.\n\n===== not a file =====\n")
    box.write("mistakes.md", "## 2026-02-01 Lock file\n- Mistake: ran npm\n- Never run: `npm install`\n")
    box.write("notes.md", "- [2026-04-02 decision #abc123] 发布之前先跑完**数据库**迁移，用 Postgres。\n")
    box.write("diary.md", DIARY)
    return box


def test_the_briefing_is_the_agents_and_the_bar_adds_up_to_it(filled, view):
    page = view(filled.root)
    text = filled.cli("context").removesuffix("\n")
    assert "".join(page.locator("#briefing-text pre").all_text_contents()) == text
    widths = page.locator(".bar rect").evaluate_all("rects => rects.map(rect => rect.width.baseVal.value)")
    assert sum(widths) == units(text)
    given = text.count("- Shipped")
    assert 0 < given < 280
    counts = page.locator("#left-out li", has_text="diary.md").locator(".figure").all_text_contents()
    assert sum(int(count.removeprefix("× ")) for count in counts) == 280 - given
    page.get_by_role("link", name="Entries").click()
    page.get_by_role("searchbox").fill("shipped")
    page.get_by_label("Briefing").select_option("yes")
    expect(page.locator("#count")).to_have_text(f"{given} of 284")
    page.get_by_label("Briefing").select_option("no")
    expect(page.locator(".fate").first).to_contain_text("Left out, because")


def test_hand_written_decisions_are_found_by_kind_and_date(box, view):
    box.write(
        "decisions.md", "## Queue\nDate: 2026-03-04\n\nUse SQS.\n\n## Cache\n**Date:** 2026-01-02\n\nRedis.\n"
    )
    page = view(box.root, "Entries")
    page.get_by_label("Kind").select_option("decision")
    page.get_by_label("From").fill("2026-03-01")
    expect(page.locator("#results")).to_contain_text("Use SQS.")
    expect(page.locator("#results")).not_to_contain_text("Redis")


def test_search_and_filters_by_keyboard(filled, view):
    page = view(filled.root)
    count, notes = page.locator("#count"), page.locator(".entry .note")
    page.keyboard.press("/")
    expect(count).to_have_text("284 of 284")
    page.get_by_role("button", name="Show more").press("Enter")
    expect(page.locator(".entry").nth(50)).to_be_focused()
    for query in ("数据库迁移", "ＰＯＳＴＧＲＥＳ迁移", "#abc123"):
        page.keyboard.press("/")
        page.keyboard.type(query)
        expect(notes).to_have_text(["发布之前先跑完**数据库**迁移，用 Postgres。"])
        page.keyboard.press("Tab")
    page.get_by_role("searchbox").fill("strong")
    page.get_by_role("button", name="Clear the search").press("Enter")
    expect(count).to_have_text("284 of 284")
    page.get_by_label("From").fill("2026-03-27")
    expect(count).to_have_text("21 of 284")
    page.get_by_label("To", exact=True).fill("2026-03-27")
    expect(count).to_have_text("10 of 284")
    page.evaluate("document.forms[0].reset()")
    page.get_by_label("Role").select_option("handoff")
    expect(count).to_have_text("2 of 284")
    page.get_by_label("Role").select_option("")
    page.get_by_label("Kind").select_option("rule")
    expect(notes).to_contain_text(["npm install"])
    expect(count).to_have_text("1 of 284")
    page.get_by_role("link", name="Rules").press("Enter")
    expect(page.locator("#rules li")).to_contain_text("Never run npm install")
    page.go_back()
    expect(count).to_be_visible()


def test_what_is_written_is_found_and_shown_as_written(box, view):
    notes = {
        r"C:\Users\li\.config": r"Settings are in C:\Users\li\.config, and on \\nas\_share.",
        "__init__.py": "Keep __init__.py empty.",
        "*.log": "Ignore *.tmp, *.log and src/**/gen/**/*.",
        "`make_plan`": "Start from `make_plan`.",
        "`Ledger`": "The Ledger is append-only.",
        "支付宝手续费": "支付宝的费率：手续费是千分之六。",
        "删缓存": "缓存不能删。",
        "- Pasted **whole**.": "Pasted **whole**.",
        "c# tips": "Prefer records.",
    }
    *first, last = notes.values()
    box.write("MEMORY.md", "".join(f"- {note}\n" for note in first) + f"\n## Tips for C#\n\n- {last}\n")
    box.write("shops.md", "- 淘宝的支付有手续费。\n")
    page = view(box.root, "Entries")
    for query, note in notes.items():
        page.get_by_role("searchbox").fill(query)
        expect(page.locator(".entry .note")).to_have_text([note])


def test_the_focus_is_never_under_the_tabs(box, view):
    for number in range(12):
        box.write(f"note{number}.md", f"- Note {number}.</content>\n")
    page = view(box.root, "Findings")
    page.set_viewport_size({"width": 360, "height": 700})
    buttons = page.locator(".finding .copy")
    buttons.last.focus()
    is_on_top = """() => {
        const { x, y, width } = document.activeElement.getBoundingClientRect();
        return document.elementFromPoint(x + width / 2, y + 2) === document.activeElement;
    }"""
    for _ in range(buttons.count() - 1):
        page.evaluate("scrollBy(0, document.activeElement.getBoundingClientRect().y - 60)")
        page.keyboard.press("Shift+Tab")
        assert page.evaluate(is_on_top)


def test_with_no_daemon_the_copied_command_mends_the_finding(box, view):
    box.write("MEMORY.md", "- Prices are whole cents.\n- The export\U000e0068\U000e0069 runs at two.\n")
    page = view(box.root, "Findings")
    expect(page.locator(".finding .at-fault")).to_contain_text(r"export\U000e0068\U000e0069 runs")
    page.locator(".finding .copy").first.press("Enter")
    expect(page.locator("#toast")).to_have_text("Copied")
    box.cli(*shlex.split(page.evaluate("navigator.clipboard.readText()"))[1:])
    assert box.read("MEMORY.md").endswith("- The export runs at two.\n")
    expect(view(box.root, "Findings").get_by_text("Nothing needs you")).to_be_visible()


def test_the_timeline_has_changes_commits_and_handoff_updates(box, view):
    box.write("HANDOFF.md", "- First plan.\n")
    box.write("旧 notes.md", "- A topic.\n")
    box.commit("Start", when=1.7e9)
    box.commit("Only code", when=1.7e9 + 100)
    box.write("HANDOFF.md", "- Second plan.\n")
    box.write("diary.md", "- Kept.\n- [auto] backup done\n", modified=1.7e9)
    box.settings('markers = ["[auto]"]')
    box.cli("fix")
    moments = view(box.root, "Timeline").locator(".moment")
    expect(moments.locator(".headline > .tag")).to_have_text(["Change", "Handoff", "Commit", "Handoff"])
    expect(moments.nth(0).locator(".removed code")).to_have_text("- [auto] backup done")
    expect(moments.nth(0)).to_contain_text("memwatchd undo")
    moments.nth(1).locator("summary").press("Enter")
    expect(moments.nth(1).locator("code:visible")).to_have_text(["- First plan.", "- Second plan."])
    expect(moments.nth(3).locator(".body .name")).to_have_text(["memory/HANDOFF.md", "memory/旧 notes.md"])


def test_a_notes_text_stays_text(box, view):
    notes = [
        "</script><script>window.ran = 1</script>",
        "<img src=pixel.png onerror='window.ran = 1'> *parsed*",
        "![a](pixel.png) [b](javascript:ran=1) <file:///pixel.png> &#x202e;",
        "<!--<script> <style>body { display: none }</style>",
    ]
    box.write("MEMORY.md", "".join(f"- {note}\n" for note in notes) + "- safe\u202egnp.exe\n")
    box.commit(notes[1])
    page = view(box.root, "Entries")
    shown = [*notes, "safe\\u202egnp.exe"]
    expect(page.locator(".entry .note")).to_have_text(shown)
    expect(page.locator("main :is(img, a, style)")).to_have_count(0)
    assert "\u202e" not in page.content()
    assert not view.trouble

    # Had markup got through, the policy would have stopped it.
    with page.expect_console_message(lambda message: "script-src" in message.text):
        page.evaluate(
            "document.body.append(Object.assign(document.createElement('script'), {text: 'ran=1'}))"
        )
    assert page.evaluate("window.ran") is None
    view.trouble.clear()


def test_it_fits_a_phone_and_follows_the_systems_colours(filled, view):
    filled.write("MEMORY.md", f"- {'long' * 80}\n- Staging password: Xk29vq7LmPz41\n")
    filled.commit("x" * 120)
    page = view(filled.root)
    page.set_viewport_size({"width": 360, "height": 700})
    for section in SECTIONS:
        page.get_by_role("link", name=section).click()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, section
    body = page.locator("body")
    light = body.evaluate("body => getComputedStyle(body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("#theme")).to_have_attribute("aria-pressed", "true")
    expect(body).not_to_have_css("background-color", light)
    page.locator("#theme").click()
    expect(body).to_have_css("background-color", light)


def test_each_empty_section_says_what_belongs_there(box, view):
    page = view(box.root)
    for section in SECTIONS:
        page.get_by_role("link", name=section).click()
        expect(page.locator(".empty:visible p").first).to_be_visible()


def test_outside_a_project_those_that_need_the_person_come_first(home, tmp_path, view):
    expect(view(home).get_by_text("No project is registered")).to_be_visible()
    calm, leaky, gone = (Sandbox(tmp_path.resolve() / name) for name in ("calm", "it's leaky", "was here"))
    memwatchd("init", calm.root, leaky.root, gone.root)
    leaky.write("MEMORY.md", "- Staging password: Xk29vq7LmPz41\n")
    shutil.rmtree(gone.root)
    projects = view(home).locator(".project")
    expect(projects.locator("h2")).to_have_text(["was here", "it's leaky", "calm"])
    expect(projects.nth(1)).to_contain_text("holds a password")
    _, *arguments = shlex.split(projects.nth(1).locator(".command code").inner_text())
    memwatchd(*arguments, "--out", "leaky.html", cwd=home)
    assert "holds a password" in (home / "leaky.html").read_text("utf-8")
