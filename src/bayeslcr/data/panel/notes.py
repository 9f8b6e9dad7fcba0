"""What a reader must be told of how a panel study was read."""

from itertools import pairwise

from bayeslcr.data.codebook import Codebook
from bayeslcr.data.text import NUMBER, listed, quoted


def panel_notes(codebook: Codebook) -> list[str]:
    """Return whole sentences, which say nothing of single respondents. There may be none."""
    waves, notes = codebook.waves, []
    if names := [it.name for it in codebook.design.variables if it.name in waves.changing]:
        lacking = "had it imputed" if codebook.distribution else "was left out"
        notes.append(
            f"For the first class, {listed(names)} {'was' if len(names) == 1 else 'were'} taken at "
            f"the first wave, {quoted(waves.names[0])}, as values change over time. Anyone "
            f"with no value there {lacking}."
        )
    if names := [it.name for it in waves.design.variables if it.name in waves.changing]:
        notes.append(
            f"A transition has the value of {listed(names)} at the wave where it ends. For the "
            "waves after someone's last answers, their last value stands in."
        )
    if waves and all(map(NUMBER.fullmatch, waves.names)):
        gaps = {round(float(end) - float(start), 6) for start, end in pairwise(waves.names)}
        if len(gaps) > 1:
            notes.append(
                f"The waves {listed(waves.names, 12)} are unevenly spaced. A transition is from "
                "one to the next, however long that took."
            )
    return notes
