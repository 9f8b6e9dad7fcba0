"""One colour and one marker for each class, by its position."""

# Okabe and Ito's colour-blind safe set, with grey for its faint yellow; then four of Paul Tol's.
COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#333333", "#999999"),
    *("#332288", "#DDCC77", "#882255", "#999933"),
)
MARKERS = "os^Dv<>PXph*"
INK, MUTED, RULE, ALARM = "#1c2430", "#566070", "#d5dae1", "#a4161a"
