r"""Tell whether a prompt sounds like a lasting wish or a correction. Only the agent can judge whether it is.

The patterns are matched against the person's own words, in lower case, without punctuation or apostrophes,
and with one clause to a line. So `^` and `$` are the ends of a clause, and `\A` is the start of the prompt.
"""

import re
from typing import Literal

_MAX_CHARACTERS = 800  # Longer prompts are mostly pasted text.

_WISHES = (
    r"from (now|here) on|going forward|(^|but )in (the )?future|future (please|always|never)|^next time",
    r"(^|please |and |but |so |you )(always|never) "
    r"(use|run|ask|add|check|commit|push|edit|write|make|do|put|keep|create|read)",
    r"(^|please )(always|never) "
    r"(update|delete|touch|change|modify|merge|test|follow|include|call|prefer|start|install)",
    r"^never ever|(dont|do not) ever|ever again|you (need|have) to always",
    r"(we|you) (should|must) (always|never)|(should|must) (always|never) (use|run|ask)",
    r"(we|i) (always|never) (want|use|do|commit|run)|i prefer|preferred (approach|way|style)",
    r"(^|please |and |also )remember (to|that|this|we)|you remember (this|that)",
    r"keep in mind|i remind you|^reminder",
    r"as a (general )?rule|rule of thumb|make (it|this|that) a rule|^new rule",
    r"our (convention|rule|policy|standard) is|(every|each) time you|(whenever|anytime) you",
    r"unless i (explicitly )?(ask|say|tell)|without (asking|my permission)",
    r"(^|please |and )make sure (to|you|we) (always|never)",
    r"(update|to|in) ((the|your|our) )?(claudemd|agentsmd|geminimd) (that|so|to|but|with)",
    r"(add|put|write|save|note) (this|that|it) (to|in|into) ((the|your) )?"
    r"(claudemd|agentsmd|geminimd|memory|rules)",
)
_CORRECTIONS = (
    # An outcry.
    r"\A(no|nope|nah)\n(no|i|we|you|that|thats|dont|do|not|just|the|it|its|this|use|keep)",
    r"\Ano (no|wait|man|not|that|thats|dont|i mean|i meant|i want|you|we dont)",
    r"\A(uh|uhh|um|umm|ugh|hmm|actually)\sno|\Await\s(no|why|what)|^(wrong|stop|seriously)$",
    r"^(whoa|woah|dude|wtf|wth|ugh)|what the (hell|heck|fuck)|come on($| man)",
    # That is wrong.
    r"(thats|that is|this is|youre|you are|said is) ((actually|just|all|still|totally) )?"
    r"(wrong|incorrect|mistaken)",
    r"(thats|that is|this is) ((actually|still) )?not (right|correct|true|what|how|it)|(is|are) not correct",
    r"(this|that) (seems|looks|feels) wrong|has nothing to do with|same mistakes?",
    r"the wrong (file|branch|folder|directory|place|repo|command|one|approach)",
    r"^not (like )?(that|this)($| one)|^not there($| one)",
    # This, not that.
    r"(^|please |we |i |should |just |always )(use|run|prefer)( \S+){1,4}\s(and )?not(?! (sure|only|just))",
    r"\A(please |we )?use( \S+){1,3} (instead of|rather than)( \S+){1,2}$",
    r"(is|are|its|thats|uses?|runs?|lives?|goes|go|called)( \S+){1,5}\nnot"
    r"(?! (sure|yet|only|just|really|now|a big|bad|working|that|even|too|very))( \S+){1,3}$",
    r"(dont|do not) use( \S+){1,3}\nuse|^not( \S+){1,2}\n(use|its)",
    # Again.
    r"(second|third|fourth|fifth|\d+(nd|rd|th)) time (now |today )?(that )?(you|youve|youre|ive|i have|im)",
    r"(you|youve|youre)( \S+){0,1} \S+(ed|ing)( \S+){1,4} again$|^again\n(you|dont|do not|use|no)",
    r"you did (it|that|this) again",
    # That is not what I said.
    r"(not|isnt) what (i|we) (asked|meant|said|wanted|want|agreed|discussed)",
    r"i ((already|just|only|never|clearly) )?(told|asked) you|i ((already|just|never|clearly) )?said",
    r"i (meant|suggested)|i (didnt|did not|never) (ask|tell|say|mean|want)|(like|as) i (told|asked)",
    r"you were (told|supposed|asked)|how many times (have|do|must) i|i thought (we|you|our|i)",
    r"follow (the|your) (instructions|directions|rules)|you have (directions|instructions)",
    # Why did you?
    r"why ((did|didnt|would|do|are|have|havent|arent|dont) )?you|who (told|asked) you|why did i have to",
    r"(didnt|dont) you (just|read|see)|didnt (i|we) (say|tell|agree)|did you even",
    # You did, or did not.
    r"you ((just|also|still|completely) )?"
    r"(forgot|missed|broke|ignored|skipped|duplicated|misunderstood|misread|deleted)",
    r"you ((just|also|still) )?(removed|overwrote|invented|assumed|hardcoded|messed|reverted)",
    r"you (still )?(didnt|havent|did not|have not|shouldnt|should not|keep|werent)",
    r"you (should have|dont need to|still have|were stuck|were wrong|cant just|cannot just)",
    r"you (never|misunderstand|lied|failed|skip|forget)|^you (changed|left|put|used)",
    r"you made (that|it|this) up|you (did|got) (it|that|this) wrong|what you (just )?did there",
    r"(youre|you are) ((still|just) )?"
    r"(missing|repeating|ignoring|overcomplicating|overthinking|confusing|guessing|not)",
    r"(youre|you are) (losing|overengineering|lying|hallucinating|supposed)",
    # Stop, or undo it.
    r"(^|please |to )stop "
    r"(doing|adding|using|putting|making|trying|changing|creating|asking|running|writing|guessing)",
    r"(^|please )(dont|do not) (do that|do this|just|guess|assume)|we (dont|do not) use",
    r"(i|we) (dont|do not) want (that|this|you|a)|i (dont|do not) like (that|this|it|how)",
    r"(undo|revert) what you|(^|please )(undo|revert) (that|this)|^redo (this|that|it)",
    r"^(put|change) (it|that|them) back",
)
# These are in simplified characters, and are matched against the clauses without their spaces.
_CHINESE_WISHES = (
    r"(以后|今后|往后|下次|后续)(都|请|不要|别|不许|要|记得|一律|统一|必须|只|先|不用)",
    r"(从现在|从今)(开始|起|以后)|(^|请|你|要|给我)(记住|牢记)|(永远|绝对|千万|再也)(不要|别|不能)",
    r"每次都?(要|必须|记得|先)|每次(修改|改完|提交|完成|回答|更新)|一律(用|使用|不)",
    r"(始终|总是|一直)(用|使用)(中文|英文)|(^|请)(用|使用|说)中文($|回答|回复|交流)",
    r"(^|你|请)(不要|别|不许|不准)(再|擅自|随便|自己|自作主张)|(未经|没有)(我|我的)?(同意|允许|确认)|除非我",
    r"(写|记|加)(到|进|入)(记忆|规则|claudemd|agentsmd)",
)
_CHINESE_CORRECTIONS = (
    # That is wrong.
    r"^(不对|错了|不是)($|啊|吧|呀|的)|\A(不对|不是|错了|不不)|^不是(这样|这个|那个|让你|叫你|要你|说)",
    r"(这样|这么做|这)(不对|是错的)|理解(错了|有误|不对|的不对|得不对)|(^|完全|根本)(搞错了|弄错了)",
    r"你(改的|写的|做的|说的)(不对|有问题|太)|不符合(我的|我)?要求",
    # This, not that; and again.
    r"(^|请|要|我们|应该)使?用.{1,16}\n?(而不是|不要用|别用|不是)|(不要|别)用.{1,16}\n(要|请|改)?用",
    r"是.{1,16}\n而?不是.{1,10}$|^不是.{1,12}\n而?是|第[二三四五几\d]次(了|说|提醒|犯)",
    # That is not what I said.
    r"我(不是|没|没有|并没有)(让你|叫你|要你|说过|说要)|我(已经|都|刚才|之前)?(说过|说了)",
    r"不是(说了|说过|让你)|不是我(想要|要|说)|(跟你|和你)(说过|说了)|^都?说了|(说了|说过)(多少|很多|好几)",
    r"我(的意思是|是说|说的是|指的|是让你|想要的是|要的是|让你|叫你|只是让你|只让你)",
    r"^(我是要|我只要|我只是要|我问的是)",
    # Why did you?
    r"你(为什么|为啥|怎么|干嘛)(要|又|把|不|没|还|删|改|总|老)|(为什么|为啥|怎么)你|谁(让|叫)你",
    r"(怎么|为什么|为啥)(又|还在)(用|改|写|加|把)|你(在干什么|在干嘛|在做什么)|是不是(忘了|搞错|理解错)",
    # You did, or did not.
    r"你又?(搞错|弄错|理解错|写错|改错|说错|做错|误解|误会|忘了|忘记|漏了|漏掉)|^你又",
    r"你(还是|根本|并|都)(没|不)|你(刚才|刚刚)(是不是|为什么|把|改|删)",
    r"你(没有|没)(理解|明白|按|遵守|看|改)|你(不应该|不该|不能|怎么能|居然|竟然)",
    # Stop, or undo it.
    r"(^|你|请)(不要|别)(乱|瞎)|(别|不要)(自作|偷懒|编造)|给我(删|改回|恢复|撤销)|改回(去|来|原来)",
)
_TO_SIMPLIFIED = str.maketrans(
    "後請別許記統須從現開遠絕對萬終總說準隨張經沒規則寫進憶錯這樣個讓誤會剛並為麼幹還刪給復銷來問題誰亂確過",
    "后请别许记统须从现开远绝对万终总说准随张经没规则写进忆错这样个让误会刚并为么干还删给复销来问题谁乱确过",
)
_CLAUSE_END = r"[.,;:!?()\n，。；：！？（）、…—]| - "
_QUOTATION_MARKS = (("```", "```"), ("`", "`"), ('"', '"'), ("“", "”"), ("「", "」"))
_PASTED_LINE_STARTS = (">", "#", "//", "|", "$ ", "    ", "\t", "[", "{", "<")


def find_cue(prompt: str) -> Literal["lasting wish", "correction"] | None:
    """Return what a prompt sounds like, or None if it sounds like neither."""
    own_words = _own_words(prompt)
    if len(own_words) > _MAX_CHARACTERS:
        return None
    clauses = _one_clause_to_a_line(own_words)
    if _matches(clauses, _WISHES, _CHINESE_WISHES):
        return "lasting wish"
    if _matches(clauses, _CORRECTIONS, _CHINESE_CORRECTIONS):
        return "correction"
    return None


def _own_words(prompt: str) -> str:
    """Return a prompt with an `x` for each piece of code or quotation, and without lines that look pasted."""
    for opener, closer in _QUOTATION_MARKS:
        if opener == '"' and prompt.count('"') % 2 == 1:
            continue  # One is an inch sign, or a slip.
        prompt = " x ".join(_outside_marks(prompt, opener, closer))
    return "\n".join(line for line in prompt.splitlines() if not line.startswith(_PASTED_LINE_STARTS))


def _outside_marks(text: str, opener: str, closer: str) -> list[str]:
    """Return the pieces of a text that are not between these quotation marks."""
    first, *rest = text.split(opener)
    if opener == closer:
        return [first, *rest[1::2]]
    return [first, *(piece.partition(closer)[2] for piece in rest)]


def _one_clause_to_a_line(text: str) -> str:
    text = text.lower().translate(_TO_SIMPLIFIED)
    text = text.replace(".md", "md")  # That dot ends no clause.
    text = text.replace("(not ", " not ")  # An aside is no contradiction.
    lines = []
    for clause in re.split(_CLAUSE_END, text):
        if words := re.sub("['’*@]", "", clause).split():
            lines.append(" ".join(words))
    return "\n".join(lines)


def _matches(clauses: str, english: tuple[str, ...], chinese: tuple[str, ...]) -> bool:
    whole_words = rf"(?<!\S)({'|'.join(english)})(?!\S)"
    if re.search(whole_words, clauses, re.MULTILINE):
        return True
    if clauses.isascii():
        return False
    return re.search("|".join(chinese), clauses.replace(" ", ""), re.MULTILINE) is not None
