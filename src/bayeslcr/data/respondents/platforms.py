"""Rows that survey platforms export, but that no respondent filled in."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from bayeslcr.data.options.doubts import Doubt, stop_at
from bayeslcr.data.options.request import Remedy
from bayeslcr.data.respondents.condition import written
from bayeslcr.data.sources.table import Column, Mask, Table
from bayeslcr.data.text import counted, fold, listed, quoted, tidy

_TRIAL_STATUS = re.compile(
    r"(survey|offline( survey)?) (preview|test)( spam)?|(imported |preview )?spam|"
    r".*(vorschau|aperçu|vista previa|anteprima|visualização|voorbeeld).*"
)
_TRIAL_CODES = ("1", "2", "8", "9", "12", "17")
_TRIAL_CHANNELS = ("preview", "test")
_FORM_STATUS = re.compile(r".+_complete|complete\?")
_CHECKBOX = re.compile(r".+___\w+|.+\(choice=.*\)")


def trial_responses(table: Table, settled: Collection[int]) -> Mask:
    """Qualtrics's previews, tests and spam, unless the column of their status is in `settled`."""
    names = table.names
    found = np.zeros(table.rows, bool)
    marking = [name for name in ("Status", "DistributionChannel") if name in names]
    is_qualtrics = any(name in names for name in ("ResponseId", "RecordedDate", "IPAddress"))
    if not is_qualtrics or any(names.position(name) in settled for name in marking[:1]):
        return found
    if "Status" in marking:
        status = table.column("Status")
        words = filter(_TRIAL_STATUS.fullmatch, status.keys())
        # Other files have a status coded 1 and 2 as well, so codes need a further sign.
        is_labelled = fold(status.label) == "response type"
        is_translated = bool(status.label) and table.is_grid and "ResponseId" in names
        coded = is_labelled or is_translated or "DistributionChannel" in marking
        found |= status.rows_with({*words, *(_TRIAL_CODES if coded else ())})
    if "DistributionChannel" in marking:
        found |= table.column("DistributionChannel").rows_with(_TRIAL_CHANNELS)
    return found


def check_forms_opened(table: Table, used: Collection[int], settled: Collection[int]) -> None:
    """Stop at REDCap forms that nobody opened, whose checkboxes are exported as unticked.

    A form's status follows its last field.
    """
    names = table.names.names
    doubts = []
    start = 0
    for end, name in enumerate(names):
        if not _FORM_STATUS.fullmatch(fold(name)):
            continue
        fields = [at for at in used if start <= at < end]
        start = end + 1
        boxes = [at for at in fields if _CHECKBOX.fullmatch(fold(names[at]))]
        if not boxes or end in settled:
            continue
        status = table.load(end)
        unopened = status.rows_with(("0", "incomplete"))
        for at in boxes:
            unopened &= table.load(at).rows_with(("0", "unchecked", ""))
        if unopened.any():
            doubts.append(_unopened(status, unopened, [names[at] for at in boxes], names))
    stop_at(doubts)


def _unopened(status: Column, rows: Mask, boxes: list[str], names: Sequence[str]) -> Doubt:
    value = tidy(status.values[status.index[rows][0]])
    count = counted(int(rows.sum()), "row")
    finding = (
        f"The column {quoted(status.name)} has {quoted(value)} in {count} "
        f"with no tick in {listed(boxes, 3)}. REDCap exports a form that was never opened in this "
        "way, and it would count as no to everything."
    )
    if names.count(status.name) > 1:
        return Doubt(f"{finding} Give that column a unique name, or export the raw codes.")
    otherwise = "To keep such rows, name their status in where= (--where), as in "
    otherwise += f"{written(status.name, '!=', '')}."
    keep = Remedy("where", written(status.name, "!=", ""), meaning="Keep such rows")
    leave = Remedy("where", written(status.name, "!=", value), meaning="Leave such rows out")
    return Doubt(finding, leave, otherwise, (keep,))
