"""The page, used as a person would use it."""

import shlex
import shutil

import pytest
from chromium import launch
from playwright.sync_api import expect
from support import Sandbox, memwatchd, need

from memwatchd.base.app_dirs import find_app_dirs
from memwatchd.clients import load_client
from memwatchd.notes.briefing import brief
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
    text = brief(find_app_dirs(), filled.load(), load_client("claude").context_limit).text
    assert "".join(page.locator("#briefing-text pre").all_text_contents()) == text
    widths = page.locator(".bar rect").evaluate_all("rects => rects.map(rect => rect.width.baseVal.value)")
    assert (len(widths), sum(widths)) == (5, units(text))
    left_out = DIARY.count("- Shipped") - text.count("- Shipped")
    expect(page.locator("#left-out")).to_contain_text(f"memory/diary.md {left_out} entries did not fit")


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
        expect(notes).to_have_text(["发布之前先跑完数据库迁移，用 Postgres。"])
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
    shown = [*(note.replace("*", "") for note in notes), "safe\\u202egnp.exe"]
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


def test_each_empty_section_says_what_to_do(box, view):
    page = view(box.root)
    for section in SECTIONS:
        page.get_by_role("link", name=section).click()
        expect(page.locator(".empty:visible .command")).to_have_count(1)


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
