# R's values to Python's, and back. See bayeslcr/r/exchange.py for how a column crosses.

# An argument called `name`, as Python takes it.
to_python <- function(value, name = "") {
  if (is.null(value) || inherits(value, "python.builtin.object")) {
    return(value)
  }
  if (inherits(value, "formula")) {
    if (endsWith(name, "predictors")) {
      return(predictor_terms(value))
    }
    return(to_python(option_columns(value, name)))
  }
  if (is.data.frame(value)) {
    return(if (name == "at") points_to_python(value) else frame_to_python(value))
  }
  if (is.factor(value) || inherits(value, c("Date", "POSIXt"))) value <- as.character(value)
  if (is.list(value) || length(value) != 1 || !is.null(names(value))) {
    return(lapply(value, to_python))
  }
  if (is.na(value)) {
    return(NULL)
  }
  is_whole <- is.double(value) && value == round(value) && abs(value) < 2^31
  if (is_whole) as.integer(value) else value
}

# The values of predictors at which to estimate, with one row for each point.
points_to_python <- function(frame) {
  columns <- lapply(frame, function(column) lapply(column, to_python))
  reticulate::import("pandas", convert = FALSE)$DataFrame(columns, as.list(rownames(frame)))
}

frame_to_python <- function(frame) {
  columns <- Filter(function(column) NCOL(column) == 1, as.list(frame))
  module("exchange")$table(
    as.list(enc2utf8(names(columns))), nrow(frame), unname(lapply(columns, column_to_python))
  )
}

column_to_python <- function(column) {
  kept <- c("class", "levels", "label", "labels", "na_values", "na_range")
  about <- attributes(column)[intersect(kept, names(attributes(column)))]
  if (inherits(column, c("POSIXt", "integer64")) || is.list(column)) {
    column <- as.character(column)
    about$class <- NULL
  }
  values <- as.vector(unclass(column))
  if (is.factor(column)) { # addNA() makes a level of NA.
    about$levels <- levels(column)[!is.na(levels(column))]
    values <- match(levels(column)[values], about$levels)
  }
  about$labels <- about[["labels"]][!is.na(about[["labels"]])]
  about$label_texts <- names(about[["labels"]])
  distinct <- unique(values[!is.na(values)])
  list(
    distinct = if (is.character(distinct)) as.list(enc2utf8(distinct)) else as.array(distinct),
    positions = as.array(match(values, distinct, nomatch = 0L)),
    attributes = lapply(about, function(attribute) as.list(unname(attribute)))
  )
}

from_python <- function(value) {
  if (inherits(value, "bayeslcr.api.results.Fit")) {
    return(new_fit(value))
  }
  if (!is.list(value) || is.object(value)) {
    return(value)
  }
  if (is.null(value[[".columns"]])) {
    return(lapply(value, from_python))
  }
  columns <- lapply(value$.columns, column_from_python)
  frame <- list2DF(stats::setNames(columns, make.unique(as.character(value$.names))))
  structure(frame, verdict = if (!is.null(value$.verdict)) in_r_words(value$.verdict))
}

column_from_python <- function(column) {
  if (!is.null(column$numbers)) {
    numbers <- as.vector(column$numbers)
    return(structure(replace(numbers, is.nan(numbers), NA), class = column$class))
  }
  values <- c(as.vector(unlist(column$levels %||% column$distinct)), NA)
  cells <- values[replace(as.vector(column$positions), column$positions == 0, length(values))]
  if (is.null(column$levels)) cells else factor(cells, values)
}
