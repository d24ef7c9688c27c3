"""What prose can lose, in English and Chinese. Rows see one sentence at a time, with its protected spans masked."""

import re
from dataclasses import dataclass
from enum import StrEnum


class Level(StrEnum):
    SAFE = "safe"
    TIGHT = "tight"


@dataclass(frozen=True)
class Rewrite:
    """Words to drop or replace. The pattern matches case exactly, since a capital marks a name or a stress.

    No rewrite applies to a sentence with a negation, unless it leads.
    """

    level: Level
    pattern: re.Pattern[str]
    replacement: str = ""
    leads: bool = False  # it removes an opening that a later negation cannot bear on


def _any(words: str) -> str:
    return f"(?:{'|'.join(word.replace('_', ' ') for word in words.split())})"


def _compile(pattern: str, flags: int = 0) -> re.Pattern[str]:
    return re.compile(pattern.replace("'", "['’]"), flags)


def _whole(*patterns: str) -> re.Pattern[str]:
    return _compile(f"(?:{'|'.join(patterns)})", re.IGNORECASE)


_LOOK = _any(
    "check double-check look take_a_look have_a_look see examine inspect read re-read review explore search find verify"
    " confirm investigate analy[sz]e understand debug view test run re-?run try think trace list start_by begin_by"
)
_WORK = _any(
    "add update fix create write implement modify edit change make build rebuild install reinstall apply mark move do"
    " work refactor simplify improve clean restore get continue start proceed put set_up commit handle address remove"
)
_VERB = (
    f"(?:{_LOOK}|{_WORK}|{_any('use call need want copy paste open pass return replace set click type ask import')})"
)
_THEN = r"(?:(?:now|next|first|then|finally|and|so|also|ok(?:ay)?|but),? ){0,2}"
_ALSO = r"(?:(?:also|now|first|just|quickly|then|go ahead and) ){0,2}"
_CHEER = _any("perfect great excellent awesome wonderful fantastic brilliant nice good cool")
_PRAISE = r"(?:really |very )?" + _any("great good excellent fantastic interesting")
_THAT = r"(?: (?:you )?(?:with )?(?:that|this|it)| you)?"

# Sentences that carry nothing at either end of a message.
# "Sure" and "Absolutely" can be the answer, so they count only before an offer.
PLEASANTRY = _whole(
    rf"{_CHEER}(?: 🎉)?!(?: 🎉)?",
    rf"(?:(?:that's|that is|this is|what) an? )?{_PRAISE} (?:question|catch|observation)[.!]",
    rf"(?:(?:sure|certainly|of course|absolutely|ok(?:ay)?), )?(?:let me|I'll|I can|I will) help{_THAT}[.!]",
    rf"(?:(?:sure|certainly|of course), )?(?:I'd be |I would be |I'm |I am )?"
    rf"(?:happy|glad) to (?:help|assist){_THAT}[.!]",
    r"(?:I )?hope (?:this|that) helps[.!]",
    r"thanks?(?: you)? for (?:asking|(?:your|the) question|pointing (?:that|this) out)[.!]",
    r"happy coding[.!]",
    r"(?:please )?(?:let me know|feel free to (?:ask|reach out)) if you (?:have any (?:other |more |further )?questions"
    r"|need (?:any )?(?:more |further )?(?:help|assistance|clarification)|need anything else)[.!]",
    r"(?:(?:好的|当然|没问题)[，,！])?(?:让我|我)来?帮[你您](?:看看|看一下|看下|分析一下|解决这个问题)?吧?[。！!]",
    r"(?:这是一?个)?(?:很好的|非常好的|很棒的|好)问题[。！!]",
    r"(?:好的[，,])?我?很(?:高兴|乐意)(?:为[你您](?:解答|服务)|帮助?[你您])[。！!]",
    r"希望(?:这些?|以上|上述)?(?:内容|信息|建议|回答)?(?:能|可以)?(?:对[你您]有所?帮助|够?帮助?到?[你您])[。！!]",
    r"如果?[你您]?还?有(?:任何|其他){1,2}(?:问题|疑问)[，,](?:请|欢迎)?随时(?:告诉我|问我|提问|联系我)[。！!]",
    r"(?:感谢|谢谢)[你您]的提问[。！!]",
)
ASSENT = _whole(r"(?:sure|sure thing|certainly|of course|absolutely)[.!]", r"(?:好的|当然|当然可以|没问题)[。！!]")
OFFER = _whole(r"here(?:'s| is| are) (?!why)", r"below ", r"let me ", r"I'll ", r"I'd be ", r"以下是|下面是|让我|我来")

# `tight`: announcements of a step that the next tool call shows anyway, and remarks on the speaker's own progress.
NARRATION = _whole(
    rf"{_THEN}let me {_ALSO}(?:{_LOOK}|{_WORK})\b.*",
    rf"{_THEN}(?:let's|I'll|I will|I'm going to) {_ALSO}(?!run|start|begin|try|test){_LOOK}\b.*",
    rf"{_THEN}(?:I need to|I should|I want to) {_ALSO}{_LOOK}\b.*:",
    rf"{_THEN}(?:let's|I'll|I will|I'm going to) {_ALSO}(?:{_LOOK}|{_WORK})\b.*:",
    rf"now,? I (?:need to|can) {_ALSO}(?!see)(?:{_LOOK}|{_WORK})\b.*:",
    r"I'll help you .*",
    r"(?:(?:ah|oh|ok(?:ay)?),? )?(?:now )?I (?:can )?(?:now )?(?:see|understand|found|get)"
    r"(?: it| the (?:issue|problem|bug|structure|pattern|situation)| what's (?:happening|going on))?(?: now)?[.!]",
    r"(?:now )?I (?:now )?have (?:enough context|a (?:good|clear|complete|full|better) (?:understanding|picture)"
    r"(?: of the \w+(?: \w+)?)?)[.!]",
    r"you're (?:absolutely |completely )?right[.!]",
    r"(?:好的[，,])?(?:(?:现在|接下来|首先|下面|然后)[，,]?)?(?:让我们?|我先|我来|我将)[先来再]{0,2}(?:看|查看|检查|分析|读|搜索|确认|运行)[^，,]*",
)
# Narration stays if it also gives a reason, a choice, a condition or a second statement.
SUBSTANCE = _whole(
    r"\b(?:because|since|instead|rather|but|however|although|though|which|so|once|after|before|when|until|only|later"
    r"|by|remaining|still|(?<= )next|tomorrow|one(?= of)|two|three|four|five|(?<!help )your?)\b",
    r"(?<!see )(?<!check )(?<!verify )\bif\b",
    r"[-–—;:] \w|—|[?？]|因为|由于|但|如果|而",
)
# A sentence that starts like this needs the one before it.
REFERS_BACK = _whole(
    r"(?:this|that|these|those|it|they|which|otherwise|instead|then)\b",
    r"(?:\S+ ){1,3}(?:them|it)\b",
    r"[这那它其]|否则",
)
SUMMARY = _whole(
    r"(?:in summary|in short|in conclusion|to summari[sz]e|to sum up|to recap|overall|summary)[,:] ",
    r"(?:总之|总的来说|总而言之|综上所述|综上|总结一下|简而言之)[，,：:]",
)


def _safe(pattern: str, replacement: str = "", *, leads: bool = False) -> Rewrite:
    return Rewrite(Level.SAFE, _compile(pattern), replacement, leads)


def _tight(pattern: str, replacement: str = "", *, leads: bool = False) -> Rewrite:
    return Rewrite(Level.TIGHT, _compile(pattern), replacement, leads)


# No row drops a hedge, such as "basically", "probably" or "might": how sure the speaker is belongs to the meaning.
REWRITES = (
    _safe(r"^(?:Sure|Certainly|Of course), (?=here(?:'s| is| are) |let me |I'll )", leads=True),
    _safe(r"(\b(?:is|are|was|were|[Ii]t's|[Tt]hat's) )(?:actually|really) (?!and\b|or\b|but\b)(?=[a-z])", r"\1"),
    # Elsewhere "just" may mean "only" or "a moment ago", or be the command of that name.
    _safe(
        rf"(\b(?:can|could|[Ll]et me|[Ll]et's|I'll) )(?:just|simply) (?={_VERB}\b(?! (?:the )?(?:one|first|last)))",
        r"\1",
    ),
    _safe(r"(\b(?:I|[Yy]ou|[Ww]e) )(?:just|simply) (?=(?:need|want|have) to\b)", r"\1"),
    _safe(r"^好的[，,](?=让我|我来|以下|下面)", leads=True),
    _safe(r"^(?:其实|说白了|说实话|老实说)[，,](?=\w)", leads=True),
    _tight(
        r"^(?:It(?:'s| is) (?:also )?(?:worth (?:noting|mentioning|pointing out)|important to note)"
        r"|It should be noted|Note|Please note) that (?=\S)",
        leads=True,
    ),
    _tight(r"^(?:As you can see|As mentioned (?:above|earlier|before)|Needless to say), ", leads=True),
    _tight(r"^(?:Now )?I (?:can )?(?:now )?(?:see|notice) that (?=the |there |you |we |[\ue000-\uf8ff])", leads=True),
    _tight(r"^(?:Perfect|Great|Excellent|Good|Ah|OK|Okay), (?=(?:now|I|the|let me|let's|so|that|it)\b)", leads=True),
    _tight(rf"^(?:(?:Now|Next),? )?(?:[Ll]et me|I'm going to) {_ALSO}(?={_VERB}\b)", "I'll ", leads=True),
    _tight(r"^Now,? (?=(?:let's|I'll|I need to) )", leads=True),
    _tight(r"\b(I'll|I will|[Ll]et's) go ahead and ", r"\1 "),
    _tight(r"^(?:值得一提的是|众所周知|需要指出的是|如前所述|正如前面提到的)[，,]", leads=True),
)

# Words that may take a capital when a cut leaves them first.
COMMON_WORD = _whole(
    _VERB,
    _any(
        "an? the this that(?:'s)? these those it(?:'s)? its there(?:'s)? they(?:'re)? we(?:'re|'ll)? you(?:'re|'ll|r)?"
        " let(?:'s)? here(?:'s)? all each every(?:thing)? some most both my our if when for in on to now no so also"
        " wait what consider because looking"
    ),
)

# Frequent in English and rare in its neighbours, which share words such as "just", "perfect" and "in".
ENGLISH_WORD = _whole(
    _any(
        "the and you your this that with it it's its are were be been can could will would should have has from what"
        " which let let's I'll I'm I've I'd that's here's you're there now really actually basically simply great"
        " question help helps thanks to of run might"
    )
)

CONFUSION = _whole(
    r"\bI(?: (?:still|really|just))?(?: (?:do not|don'?t|did not|didn'?t|can'?t|cannot))(?: (?:really|quite|fully))?"
    r" (?:understand|follow|get (?:it|this|that|what|why|how))\b",
    r"\b(?:I'?m|I am)(?: (?:still|so|really|very|totally|a bit|a little)){0,2} (?:confused|lost|not following)\b",
    r"\bwhat (?:do|did) you mean\b|\bwhat does (?:that|this|it) (?:even )?mean\b|\byou(?:'ve)? lost me\b",
    r"\b(?:that|this|it)(?: still)? (?:makes no sense|(?:does not|doesn'?t) make (?:any )?sense)",
    r"\b(?:that|this|it)(?:'s| is| was)(?: still)? (?:confusing|unclear|not clear)\b|\btoo (?:terse|brief|cryptic)\b",
    r"\b(?:can|could|would) you (?:please )?(?:clarify|elaborate)\b|\bplease (?:clarify|elaborate)\b|\beli5\b",
    r"\bexplain (?:(?:that|this|it) )?(?:again|fully|more\b|in (?:more |full )?detail|step by step|like I)",
    r"\bnot sure (?:what you mean|I (?:understand|follow))",
    r"^\W{0,3}(?:huh|what|wait,? what|confused)\W{0,5}$|^[?？]{1,9}$",
    r"(?:^|[\W我]|还是|有点|完全|真的)[还也都]?(?:(?:不|没有?)太?[看听搞]?(?:明白|懂|理解)|[看听搞][不没]太?(?:懂|明白)|很?困惑)",
    r"(?:什么|啥)意思|糊涂|一头雾水|懵了|(?:不懂|没懂|不明白)[\W啊呀]{0,3}$",
    r"详细(?:解释|说明|说说|讲讲|一?点)|再(?:解释|说|讲)一[下遍次]|[说讲]清楚",
)
