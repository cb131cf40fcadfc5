"""Every listed code page is read, and text in any other is not called sure."""

import pytest
from damage_generator import encode, load_prose, misread
from repair_scores import repair

from memwatchd.project.settings import machine_codepages
from memwatchd.text.encoding import find_damage

PROSE = {language.name: language for language in load_prose()}
PAGES = [(name, page) for name, language in PROSE.items() for page in dict.fromkeys(language.pages)]


@pytest.mark.parametrize(("name", "page"), PAGES)
def test_a_paragraph_in_any_listed_page_is_read_with_no_hint(name, page):
    first, *rest = PROSE[name].lines
    before, raw = f"- {first}\n".encode(), encode(f"- {'. '.join(rest)}\r\n", page)
    assert repair(before + raw)[0] == before + raw.decode(page).encode()


def test_gb18030_is_read_where_it_goes_beyond_gbk():
    line = "- 版权声明要写 © 和 ™ 两个符号 🚀\r\n"
    assert repair(line.encode("gb18030"), ("cp936",))[0] == line.encode()


@pytest.mark.parametrize(
    ("page", "line"),
    [
        ("cp869", "- Το αντίγραφο ασφαλείας δημιουργείται κάθε βράδυ"),
        ("mac-greek", "- Η ουρά γεμίζει όταν η υπηρεσία δεν απαντά"),
        ("cp1125", "- Інші дії відкладено до понеділка"),
        ("kz1048", "- Сақтық көшірме әр түнде жасалады"),
        ("johab", "- 백업은 매일 새벽 세 시에 자동으로 시작된다"),
        ("mac-latin2", "- Před nasazením je třeba vyčistit mezipaměť"),
        ("iso8859-4", "- Senų įrašų netrinkite iki mėnesio pabaigos"),
        ("hp-roman8", "- La fenêtre se ferme après la deuxième erreur"),
    ],
)
def test_text_in_a_page_that_is_not_tried_is_not_called_sure(page, line):
    assert repair(f"{line}\r\n".encode(page))[1]


@pytest.mark.parametrize("page", ["cp1253", "cp1257", "cp866"])
def test_the_snapshot_proves_a_misreading_in_a_less_used_page(page):
    before = "- déjà vu\n- naïve\n"
    assert repair(misread(before, page).encode(), (), before.encode())[0] == before.encode()


@pytest.mark.skipif("sys.platform == 'win32'", reason="Windows names its own pages")
@pytest.mark.parametrize("locale", ["el_GR", "he_IL", "ar_EG", "tr_TR", "lt_LT", "vi_VN", "th_TH", "sr_RS"])
def test_a_locale_names_the_pages_of_its_language(monkeypatch, locale):
    monkeypatch.setenv("LANG", f"{locale}.UTF-8")
    assert set(machine_codepages()) == set(PROSE[locale[:2]].pages[:2])


def test_a_hint_alone_does_not_make_a_worse_reading_sure():
    raw = "- Žádný test nesmí spouštět úlohy\r\n".encode("iso8859-2")
    [damage] = find_damage(raw, ("cp1250", "cp852"))
    assert damage.encoding == "iso8859-2" or (not damage.sure and damage.runner_up == "iso8859-2")


@pytest.mark.parametrize("page", ["cp950", "cp936", "cp932", "cp949"])
@pytest.mark.parametrize("words", ["slice — whole", "wait… then", "a → b", "said “so” to", "it’s done"])
def test_a_lone_wide_sign_in_english_is_read_rightly_or_called_a_close_call(page, words):
    line = f"- added the export {words} for each run, with tests\n".encode(page, "ignore")
    for damage in find_damage(line, ()):
        assert damage.text == line.decode(page) or not damage.sure
