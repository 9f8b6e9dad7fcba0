"""Doubts about a file as questions, and the user's answers as remedies."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace

from bayeslcr.app.setup import Answer
from bayeslcr.data.columns.free_text import RARE
from bayeslcr.data.columns.wild import EXTREME
from bayeslcr.data.options.doubts import Doubt
from bayeslcr.data.options.request import Remedy
from bayeslcr.data.text import listed

# What a remedy does, by its option, for those that have no meaning of their own.
_MEANINGS = {
    "missing": "Treat {codes} as no answer",
    "real": "Keep {codes} as real",
    "answers": "These are its answers, in order",
    "where": "Use only the rows where {value}",
    "split": "Split it into a yes/no column for each answer",
    "categorical": "Its values are categories that may be shown",
    "types": "Make it {codes}",
    "max_weight": "Trim the weights at {value:g}",
}
_STANDING_FOR = {RARE: "the rare words", EXTREME: "the extreme values"}


def meaning(remedy: Remedy) -> str:
    """Return a remedy as the label of a choice."""
    plain = listed([code for code in remedy.codes if code not in _STANDING_FOR], 12)
    parts = [plain, *(_STANDING_FOR.get(code, "") for code in remedy.codes)]
    sentence = _MEANINGS.get(remedy.option, "Set the {option} to {value}")
    codes = " and ".join(filter(None, parts))
    return remedy.meaning or sentence.format(option=remedy.option, value=remedy.value, codes=codes)


@dataclass(frozen=True)
class Question:
    """A doubt that an option can settle. Its ``key`` is the same whenever it is raised."""

    key: str
    doubt: Doubt
    answer: Answer | None

    @property
    def labels(self) -> list[str]:
        return list(map(meaning, self.doubt.choices))

    def order(self, choice: int) -> str | None:
        """Return the lines of a choice that lists answers, which the user may put in order."""
        remedy = self.doubt.choices[choice]
        if remedy.option != "answers":
            return None
        is_chosen = self.answer and self.answer.choice == choice
        return (self.answer and is_chosen and self.answer.order) or "\n".join(remedy.codes)

    @property
    def remedy(self) -> Remedy | None:
        """The one that was chosen."""
        if not self.answer:
            return None
        remedy = self.doubt.choices[self.answer.choice]
        if lines := self.order(self.answer.choice):
            return replace(remedy, codes=tuple(filter(None, map(str.strip, lines.splitlines()))))
        return remedy


class Interview:
    """Answers the doubts that reading raises, as far as the user has, and keeps the questions.

    An open question takes its likelier remedy for the time being, so that any behind it turn up.
    """

    def __init__(self, answers: Mapping[str, Answer]) -> None:
        self._answers = answers
        self.questions: dict[str, Question] = {}

    def __call__(self, doubt: Doubt) -> Remedy | None:
        if not doubt.choices:
            return None
        key = hashlib.sha256(repr((doubt.finding, doubt.choices)).encode()).hexdigest()[:16]
        answer = self._answers.get(key)
        is_valid = answer and answer.choice < len(doubt.choices)
        question = self.questions[key] = Question(key, doubt, answer if is_valid else None)
        return question.remedy or doubt.remedy
