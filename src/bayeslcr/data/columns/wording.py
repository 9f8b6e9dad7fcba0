"""Recognise answers that say that there is no answer, or that lie off the scale."""

import re

_NON_ANSWER = re.compile(
    r"(i )?(really )?(do not|don'?t|does not|doesn'?t) (know|remember|recall)|dk|dna|dnk|"
    r"(i'm |i am )?(not sure|unsure)|(i )?(can'?t|cannot) (say|choose|remember|recall)|"
    r"refus(e|ed|al)( to (say|answer))?|ref|(i )?declined?( to (say|answer|state|respond))?|"
    r"(i'?d? )?(would )?(prefer|rather|choose|chose) not( to)?( (say|answer|disclose|respond))?|"
    r"(i )?(do not|don'?t) (wish|want) to (say|answer|disclose)|did not (answer|respond)|"
    r"no (answer|response|reply|opinion|data)|unanswered|unknown|inapplicable|iap|"
    r"not (asked|answered|applicable|ascertained|stated|reported|recorded|known|available)|"
    r"(does not|doesn'?t) apply|(system )?missing( data| value)?|(legitimate |valid )?skip(ped)?|"
    r"keine angabe|weiss nicht|ne sai[st] pas|je ne sais pas|sans réponse|no sabe|no sé|"
    r"no contesta|ns|nc|nsp|weet (ik )?niet|não sabe|não sei|non so|vet (ikke|inte)"
)
_CODE_BEFORE = re.compile(r"^\(?-?\d+[).:]? ?[-=]? ?")
_ALTERNATIVES = re.compile(r" ?[/,;] ?| or ")
_OTHER = re.compile(r"other( ?[(:,-].*)?|none of (these|the above)")


def is_non_answer(key: str) -> bool:
    """Whether the words say that no answer was given, as "Refused" and "8 DK/not sure" do."""
    words = _CODE_BEFORE.sub("", key).strip("()[]<> ")
    return all(_NON_ANSWER.fullmatch(part) for part in _ALTERNATIVES.split(words))


def is_aside(key: str) -> bool:
    """Whether an answer is no step of a scale: a non-answer, or "Other"."""
    return is_non_answer(key) or bool(_OTHER.fullmatch(key))
