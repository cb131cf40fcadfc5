"""Know which characters people write, how often, and which of them go together.

The lists rank characters roughly, from general knowledge of each language. The long tail comes from
the national standards, which put the ideographs of everyday use in a block of their own.
"""

import re
import unicodedata
from collections.abc import Iterable
from enum import IntEnum, auto
from functools import lru_cache
from itertools import chain, pairwise, permutations, product

CACHED_CHARACTERS = 1 << 13  # a language's worth; hostile input must not grow the caches for ever

# For each Latin alphabet: its frequent accented letters, the rest, and the bits against a small language.
LATIN_ALPHABETS = {
    "Czech": ("áíéěčřšžý", "ůúňťďó", 0.5),
    "Croatian": ("čšžć", "đ", 1.0),
    "Danish": ("åæø", "é", 1.0),
    "Dutch": ("", "ëéïèö", 0.5),
    "Estonian": ("äõü", "öšž", 3.0),
    "French": ("éèàê", "çôîùâûëïœ", 0.0),
    "German": ("äöüß", "é", 0.0),
    "Hungarian": ("áéóöőí", "üúű", 1.0),
    "Icelandic": ("áí", "ðþæóöúýé", 4.0),
    "Italian": ("àè", "òùìé", 0.0),
    "Latvian": ("āēīš", "ūņļķģžč", 0.0),
    "Lithuanian": ("ėšųįž", "ąčūę", 0.0),
    "Polish": ("ąćęłóśż", "ńź", 0.0),
    "Portuguese": ("ãçáéí", "õêóúâôà", 0.0),
    "Romanian": ("ăî", "âşţșț", 1.0),
    "Slovak": ("áíéčšžýúť", "ľôäňďóĺŕ", 2.0),
    "Spanish": ("áéíóñ", "úü", 0.0),
    "Swedish": ("åäö", "é", 0.5),
    "Turkish": ("çüıöşğİ", "âî", 0.0),
    "Vietnamese": ("đưàáôêếạộ", "ảãăắằẳẵặâấầẩẫậéèẻẽẹềểễệíìỉĩịóòỏõọốồổỗơớờởỡợúùủũụứừửữựýỳỷỹỵ", 4.0),
}
# The letters that set the Cyrillic alphabets apart: Russian, Ukrainian, Belarusian, Serbian, Macedonian.
CYRILLIC_ALPHABETS = ("йщъыьэюяё", "йщьюяієїґ", "йыьэюяёіў", "јљњћђџ", "јљњџѓќѕ")
ACCENTS = frozenset("".join(frequent + rest for frequent, rest, _ in LATIN_ALPHABETS.values()))

# Each from the most frequent letter to the least. The first language that uses the script leads.
CYRILLIC = "оеаинтсрвлкмдпуяыьзгбчйхжюшцщфэіёъїєјўљњћђџґ"
GREEK = "αοετνιρσηκπμυλςίόάέδγήωχθύφώβξζψϊΐϋΰ"
HEBREW = "יוהלתמארבנשעדקםחפסכןצטגזךףץ"
ARABIC = "اليمونرتبدةعفسكهقحجأصطخشإزضىذغثئءظآؤکپگچژہےںھٹڈڑ"
THAI = "านรอ่กเม้งัลยีวดิทสตะบปแไคหืพใจขูชุ็ำ์โผถึซณญษฟธศภฐฉฝๆฮฎฤฑฏ๊ฒฆฬฯ๋ฌ"

FREQUENT_SIGNS = "’“”‘«»„–—…°€•·→×\u00a0¿¡،؟"
OCCASIONAL_SIGNS = "©®™£¥§±µ²³½¼¾÷ºª№‹›←↑↓✓─│├└؛־׳״₪₫฿\ufe0f\u200c\u200d\u200e\u200f"
FREQUENT_WIDE_SIGNS = "，。、：；！？（）「」《》【】・ー\u3000"

FREQUENT_HAN = (
    "的一是不了在人有我他这中大来上个到说们为子和你地出道也时年得就那要下以生会自着去之过家学对可里后"
    "小么心多天而能好都然没日于起还发成事只作当想看文无开手十用主行方又如前所本见经头面公同三已老从动"
    "两长知样现分将外但些与高意进把法此实回二理点月明其种全工话者向情部正名定问力机给等几很业最间新什"
    "打便位因重被走电四第门相次东海口使再平真信气并加化太水提解立马记务元东数据件字式表示设置项目录输"
    "入选错误码号系统器类型值参标图片页网接连内容改更修删除添建创执运启停止关闭结果完失败功需必须请求"
    "应该支持检查测试证认签密钥版程序服配存保读写取获指令命变量格显状态息消返默未效期限制处包安装列单"
    "按属性组模块源路径步习今任计划决题备份缓库代复档户象称符串空度条件始束间份通联原确每或则否及才"
    "這來個說們為時會過學對裡後麼沒於還發當無開見經頭從動兩長樣現將與進實點種話問機給幾業間電門記務數"
    "據設項錄輸選錯誤碼號統類參標圖頁網連內刪執運啟關閉結敗須請應該檢測試證認簽鑰讀寫獲變顯狀態處裝單"
    "屬組塊徑題備庫檔戶稱條確則資訊預視案値変図択対続読込報場合終実検処効"
)

FREQUENT_HANGUL = (
    "이다는의에을를하가고지기로한은서사리자니습도시수어대정인일나으있없해스합아적부상들게것보제전그구"
    "용주만과와면성라장여소치위우문되내요할동화트드비세오모원마실경신개파러력계음함무않못했었입된됩"
    "션터크프설명름값표작업행선택중데번호결확변추삭저열목록읽쓰패류키형식공연간방법안거야네까때더잘"
)

# For each double-byte page: the standard at its core, and that standard's first and last code for
# everyday characters.
_EVERYDAY_CODES = {
    "cp936": ("gb2312", 0xB0A1, 0xD7F9),
    "gb18030": ("gb2312", 0xB0A1, 0xD7F9),
    "cp950": ("big5", 0xA440, 0xC67E),
    "cp932": ("shift_jis", 0x889F, 0x9872),
    "euc_jp": ("euc_jp", 0xB0A1, 0xCFD3),
    "cp949": ("euc_kr", 0xB0A1, 0xC8FE),
}
DOUBLE_BYTE = tuple(_EVERYDAY_CODES)


class CharKind(IntEnum):
    """A kind says what a character is, as far as its neighbours care."""

    SPACE = auto()  # and everything else that may stand next to anything
    LOWER = auto()
    UPPER = auto()
    ACCENTED = auto()
    ACCENTED_UPPER = auto()
    CYRILLIC = auto()
    CYRILLIC_UPPER = auto()
    GREEK = auto()
    GREEK_UPPER = auto()
    HEBREW = auto()
    ARABIC = auto()
    THAI = auto()
    OTHER_LETTER = auto()
    HAN = auto()
    KANA = auto()
    HANGUL = auto()
    OPENER = auto()
    CLOSER = auto()
    SIGN = auto()


_ASCII = (CharKind.LOWER, CharKind.UPPER)
_ACCENTED = (CharKind.ACCENTED, CharKind.ACCENTED_UPPER)
_ALPHABETS = (
    (*_ASCII, *_ACCENTED),
    (CharKind.CYRILLIC, CharKind.CYRILLIC_UPPER),
    (CharKind.GREEK, CharKind.GREEK_UPPER),
    (CharKind.HEBREW,),
    (CharKind.ARABIC,),
    (CharKind.THAI,),
    (CharKind.OTHER_LETTER,),
)
ALPHABETIC = tuple(chain.from_iterable(_ALPHABETS))
EASTERN = (CharKind.HAN, CharKind.KANA, CharKind.HANGUL)

# Kinds on the left, kinds on the right, and the bits added when they touch. A later row overrides.
_CLASH_ROWS = (
    *((left, right, 10.0) for left, right in permutations(_ALPHABETS, 2)),
    (ALPHABETIC, EASTERN, 9.0),
    (EASTERN, ALPHABETIC, 9.0),
    (_ASCII, (*EASTERN, CharKind.THAI), 4.0),
    ((*EASTERN, CharKind.THAI), _ASCII, 4.0),
    ((CharKind.LOWER, CharKind.ACCENTED), (CharKind.ACCENTED_UPPER,), 9.0),
    ((CharKind.ACCENTED,), (CharKind.UPPER,), 6.0),
    ((CharKind.UPPER,), (CharKind.ACCENTED_UPPER,), -2.0),  # a word in capitals pays for them once
    ((CharKind.CYRILLIC,), (CharKind.CYRILLIC_UPPER,), 8.0),
    ((CharKind.GREEK,), (CharKind.GREEK_UPPER,), 8.0),
    (ALPHABETIC, (CharKind.OPENER, CharKind.SIGN), 6.0),
    ((CharKind.CLOSER, CharKind.SIGN), ALPHABETIC, 6.0),
)
_CLASHES = {pair: bits for lefts, rights, bits in _CLASH_ROWS for pair in product(lefts, rights)}

# For each kind of letter that is not Latin, the kind that stands for its script.
_SCRIPTS = {
    CharKind.CYRILLIC: CharKind.CYRILLIC,
    CharKind.CYRILLIC_UPPER: CharKind.CYRILLIC,
    CharKind.GREEK: CharKind.GREEK,
    CharKind.GREEK_UPPER: CharKind.GREEK,
    CharKind.HEBREW: CharKind.HEBREW,
    CharKind.ARABIC: CharKind.ARABIC,
    CharKind.THAI: CharKind.THAI,
    CharKind.OTHER_LETTER: CharKind.OTHER_LETTER,
    CharKind.HAN: CharKind.HAN,
    CharKind.KANA: CharKind.HAN,
    CharKind.HANGUL: CharKind.HANGUL,
}

# By the first word of a letter's Unicode name: its kind, and that of its capital if it has one.
_BY_NAME: dict[str, tuple[CharKind, ...]] = {
    "LATIN": _ACCENTED,
    "CYRILLIC": (CharKind.CYRILLIC, CharKind.CYRILLIC_UPPER),
    "GREEK": (CharKind.GREEK, CharKind.GREEK_UPPER),
    "HEBREW": (CharKind.HEBREW,),
    "ARABIC": (CharKind.ARABIC,),
    "THAI": (CharKind.THAI,),
    "HIRAGANA": (CharKind.KANA,),
    "KATAKANA": (CharKind.KANA,),
    "KATAKANA-HIRAGANA": (CharKind.KANA,),
    "CJK": (CharKind.HAN,),
    "IDEOGRAPHIC": (CharKind.HAN,),
    "HANGUL": (CharKind.HANGUL,),
}

_LETTER = "[A-Za-zÀ-ÖØ-öø-ӿḀ-ỿ]"
_CYRILLIC_CONSONANT = "[бвгджзклмнпстфхцчшщ]"  # without "р", which can be a syllable

# Sequences that spelling forbids.
_MISSPELLINGS = (
    f"(?<={_LETTER})[“”«»‘°·](?={_LETTER})",  # a quotation mark inside a word
    f"(?<!{_LETTER})[ÂÃÄÅÐÑŠäçñöõßüýÿčěłńřśšşťźżžāēīūģķļņėųğı](?!{_LETTER})",  # never a word
    f"(?<!{_LETTER})[ßąęěńůųğðъыь]",  # never the start of one
    "(?<=[b-df-hj-np-tv-z])ß|ñ(?![aeiouáéíóú])",  # after no vowel, or before none
    f"(?<!{_LETTER})[À-ÖÙ-öù-ώ](?=[0-9])",  # a letter in the place of a currency sign
    "(?<![ぁ-ヿ])[ゃゅょャュョァィゥェォ]",  # a small kana with none before it
    "(?<=[A-Za-z]{2})\u00a0(?=[A-Za-z])",  # a no-break space where none is needed
)
_MISSPELLINGS_BY_SCRIPT = {
    CharKind.CYRILLIC: (
        f"(?i:{_CYRILLIC_CONSONANT}{{4}}(?<!ств))",
        f"(?i:(?<={_CYRILLIC_CONSONANT})й|(?<=[аеиоуыэюя])[ыьъ])",
        f"(?<={_CYRILLIC_CONSONANT})[ўї]",
    ),
    CharKind.GREEK: ("ς(?=[Ά-ώ])",),  # the final sigma inside a word
    CharKind.HEBREW: ("[ךםןףץ](?=[א-ת])",),  # a final form inside a word
}

# And those that it calls for: a mark with its partner, and the French space before punctuation.
_PAIRED = re.compile("„[^„“”]+[“”]|“[^“”]+”|«[^«»]+»|»[^«»]+«|‘[^‘’]+’|¿[^¿?]+\\?|¡[^¡!]+!|\u00a0[:;!?]")


@lru_cache(CACHED_CHARACTERS)
def kind_of(char: str) -> CharKind:
    """Classify a character."""
    category = unicodedata.category(char)
    if char.isascii():
        return {"Ll": CharKind.LOWER, "Lu": CharKind.UPPER}.get(category, CharKind.SPACE)
    if category[0] in "LM" and char not in "µºªˇ\ufe0f":
        script = unicodedata.name(char, "").removeprefix("HALFWIDTH ").partition(" ")[0]
        kinds = _BY_NAME.get(script, (CharKind.OTHER_LETTER,))
        return kinds[-1] if char.isupper() else kinds[0]
    if char in "„‚¿¡":
        return CharKind.OPENER
    if char in "…”™®²³ºª،؛؟":
        return CharKind.CLOSER
    may_touch_words = char in FREQUENT_SIGNS or char in "µ\ufe0f\u200c\u200e\u200f־׳״"
    is_full_width = "\u3000" <= char <= "\u303f" or char > "\uff00"
    if (may_touch_words or is_full_width) and char not in "•×":
        return CharKind.SPACE
    return CharKind.SIGN


def scripts_of(text: Iterable[str]) -> set[CharKind]:
    """Return the scripts other than Latin that `text` uses."""
    return {_SCRIPTS[kind] for kind in set(map(kind_of, text)) if kind in _SCRIPTS}


def is_everyday(char: str, page: str) -> bool:
    """Tell whether `char` is an ideograph or Hangul syllable in everyday use where a double-byte page is."""
    standard, first, last = _EVERYDAY_CODES[page]
    return first <= int.from_bytes(char.encode(standard, "ignore")) <= last


def clash_bits(text: str) -> float:
    """Return the bits for all the neighbours in `text` that do not belong together."""
    return sum(_CLASHES.get(pair, 0.0) for pair in pairwise(map(kind_of, text)))


def count_misspellings(text: str, scripts: set[CharKind]) -> int:
    """Count the impossible sequences in `text`, which uses `scripts` besides Latin."""
    groups: list[tuple[str, ...]] = [_MISSPELLINGS]
    groups += [patterns for script, patterns in _MISSPELLINGS_BY_SCRIPT.items() if script in scripts]
    return sum(len(re.findall("|".join(patterns), text)) for patterns in groups)


def count_paired_marks(text: str) -> int:
    """Count the marks in `text` that have the partner which their use calls for."""
    return len(_PAIRED.findall(text))
