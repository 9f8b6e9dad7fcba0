"""The natural order of worded answers."""

import re
from collections.abc import Sequence

from bayeslcr.data.text import key

# Each scale runs from low to high. Answers need only be some of its steps.
_SCALES = [
    scale.split("|")
    for scale in (
        "false|true",
        "no|n|probably not|maybe|sometimes|probably|yes|y",
        "definitely not|probably not|might or might not|probably yes|definitely yes",
        "absent|present",
        "negative|neutral|positive",
        "incorrect|correct",
        "none|never|not at all|almost never|hardly ever|very rarely|rarely|seldom|once in a while|"
        "occasionally|sometimes|about half the time|fairly often|quite often|often|frequently|"
        "very often|very frequently|usually|most of the time|almost always|nearly always|always|"
        "all the time",
        "none of the time|a little of the time|some of the time|a good bit of the time|"
        "most of the time|all of the time",
        "not at all|several days|more than half the days|over half the days|nearly every day",
        "never|once|twice|more than once|more than twice",
        "never|yearly|less than monthly|less than once a month|monthly|once a month|"
        "less than once a week|weekly|once a week|once or twice a week|several times a week|"
        "three or more times a week|most days|daily or almost daily|daily|every day",
        "never|former|current",
        "completely disagree|strongly disagree|disagree strongly|disagree|moderately disagree|"
        "mostly disagree|somewhat disagree|tend to disagree|slightly disagree|disagree a little|"
        "neither agree nor disagree|neither disagree nor agree|neither|neutral|undecided|"
        "agree a little|slightly agree|tend to agree|somewhat agree|mostly agree|moderately agree|"
        "agree|agree strongly|strongly agree|completely agree",
        "extremely dissatisfied|very dissatisfied|dissatisfied|somewhat dissatisfied|"
        "neither satisfied nor dissatisfied|neutral|somewhat satisfied|satisfied|very satisfied|"
        "extremely satisfied",
        "extremely unlikely|very unlikely|unlikely|somewhat unlikely|neither likely nor unlikely|"
        "neutral|somewhat likely|likely|very likely|extremely likely",
        "terrible|very poor|very bad|poor|bad|fairly bad|below average|fair|average|ok|neutral|"
        "above average|fairly good|good|very good|excellent",
        "none|no|absent|minimal|very mild|slight|mild|moderate|moderately severe|severe|"
        "very severe|extreme",
        "none|very low|low|medium|middle|mid|moderate|average|high|very high",
        "much worse|worse|somewhat worse|same|the same|about the same|no change|somewhat better|"
        "better|much better",
        "not true|somewhat true|sometimes true|often true|certainly true|very true",
        "none|not at all|not|not very|not too|very little|a little|a little bit|slightly|a bit|"
        "some|somewhat|a moderate amount|moderately|fairly|quite|quite a bit|quite a lot|much|"
        "a lot|very|very much|a great deal|extremely|completely",
    )
]
_ASIDES = re.compile(
    r"other|(do not|don't|dont) know|dk|not sure|unsure|unknown|refused?|declined|no answer|"
    r"no opinion|not applicable|prefer not to (say|answer)|missing|skipped"
)
_BELOW = re.compile(r"<|(less|fewer) than|under|below|up to")
_ABOVE = re.compile(r">|more than|over|above")


def natural_order(answers: Sequence[str]) -> list[int]:
    """Positions of the answers: by a common scale, their numbers, or else the alphabet.

    Answers such as "Other" and "Don't know" go last.
    """
    keys = [key(answer) for answer in answers]
    positions = sorted(range(len(keys)), key=lambda position: _alphabetical(keys[position]))
    asides = [position for position in positions if _ASIDES.fullmatch(keys[position])]
    steps = [position for position in positions if position not in asides]
    texts = [keys[position] for position in steps]
    ranks = known_ranks(texts) or range(len(texts))
    return [steps[at] for at in sorted(range(len(steps)), key=ranks.__getitem__)] + asides


def known_ranks(keys: list[str]) -> list[float]:
    """The answers' places on a common scale or by their numbers; empty if neither applies."""
    return _scale_ranks(keys) or _amounts(keys)


def _alphabetical(text: str) -> list[object]:
    parts = re.split(r"([0-9]{1,18})", text)
    return [int(part) if at % 2 else part for at, part in enumerate(parts)]


def _scale_ranks(texts: list[str]) -> list[float]:
    """Each answer's step on the first scale that has them all, less any gloss or shared word."""
    stems = [re.split(r" ?[-(:,]", text)[0] for text in texts]
    shared = set.intersection(*(set(text.split()) for text in texts)) if texts else set()
    bare = [" ".join(word for word in text.split() if word not in shared) for text in texts]
    for spellings in (texts, stems, bare):
        for scale in _SCALES:
            if all(spelling in scale for spelling in spellings):
                return [scale.index(spelling) for spelling in spellings]
    return []


def _amounts(texts: list[str]) -> list[float]:
    """The first number in each answer, as in "1 Poor", "under 18" and "3 or more"."""
    amounts = []
    for text in texts:
        found = re.search(r"^-?[0-9][0-9.]*|(?<![a-z0-9])[0-9][0-9.]*", text.replace(",", ""))
        if found:
            number = float(".".join(found.group().split(".")[:2]))
            amounts.append(number + 1e-6 * (bool(_ABOVE.match(text)) - bool(_BELOW.match(text))))
        elif text in ("none", "never", "no"):
            amounts.append(float("-inf"))
        else:
            return []
    return amounts
