"""Recognise answers that say that there is no answer, or that lie off the scale."""

import re

_NON_ANSWER = re.compile(
    r"(i )?(really )?(do not|don'?t|does not|doesn'?t) (know|remember|recall)|dk|dnk|"
    r"(i'm |i am )?(not sure|unsure)|(i )?(can'?t|cannot) (say|choose|remember|recall)|"
    r"refus(e|ed|al)( to (say|answer))?|(i )?declined?( to (say|answer|state|respond))?|"
    r"(i'?d? )?(would )?(prefer|rather|choose|chose) not( to)?( (say|answer|disclose|respond))?|"
    r"(i )?(do not|don'?t) (wish|want) to (say|answer|disclose)|did not (answer|respond)|"
    r"no (answer|response|reply|opinion|data)|unanswered|unknown|inapplicable|iap|"
    r"not (asked|answered|applicable|ascertained|stated|reported|recorded|known|available)|"
    r"(does not|doesn'?t) apply|(system )?missing( data| value)?|(legitimate |valid )?skip(ped)?|"
    r"keine angabe|weiss nicht|ne sai[st] pas|je ne sais pas|sans réponse|no sabe|no sé|"
    r"no contesta|nsp|weet (ik )?niet|não sabe|não sei|non so|vet (ikke|inte)"
)
_SHORT = ("na", "ref", "nap", "ns", "nr")
_MARK = re.compile(r"#[a-z/0]+[!?]|null|nil|[-?*]+|\.[a-z.]|\\n|[+-]?inf(inity)?")
_CODE_BEFORE = re.compile(r"^\(?-?\d+[).:]? ?[-=]? ?")
_ALTERNATIVES = re.compile(r" ?[/,;] ?| or ")
_OTHER = re.compile(r"other( ?[(:,-].*)?|none of (these|the above)|\(rare\)")


def is_non_answer(key: str) -> bool:
    """Whether the words say that no answer was given, as "Refused" and "8 DK/not sure" do."""
    words = _CODE_BEFORE.sub("", key).strip("()[]<> ")
    parts = _ALTERNATIVES.split(words)
    known = [part for part in parts if _NON_ANSWER.fullmatch(part)]
    return words == "ns/nc" or (bool(known) and all(p in known or p in _SHORT for p in parts))


def is_mark(key: str) -> bool:
    """Whether a word is a spreadsheet's error or a program's mark for no value."""
    return bool(_MARK.fullmatch(key))


def is_aside(key: str) -> bool:
    """Whether an answer is no step of a scale: a non-answer, or "Other"."""
    return is_non_answer(key) or bool(_OTHER.fullmatch(key))
