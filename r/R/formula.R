# A model's formula, as the options `items` and `predictors`.

model_columns <- function(formula, data) {
  if (!inherits(formula, "formula") || length(formula) != 3) {
    stop(input_error("Give the items and then the predictors, as in cbind(q1, q2, q3) ~ age.", NULL))
  }
  columns <- if (is.data.frame(data)) names(data) else character()
  items <- item_names(formula[[2]], columns, environment(formula))
  is_item <- Reduce(`|`, lapply(utils::glob2rx(items), grepl, x = columns)) | columns %in% items
  list(items = items, predictors = predictor_terms(formula[-2], columns[!is_item]))
}

# The left side: names or patterns, joined by cbind(), c() or +, and ranges such as q1:q9.
item_names <- function(side, columns, environment) {
  if (!is.call(side)) {
    return(as.character(side))
  }
  operator <- deparse1(side[[1]])
  if (operator == "all_of") {
    return(as.character(eval(side[[2]], environment)))
  }
  if (!operator %in% c("cbind", "c", "+", "(", ":")) {
    stop(input_error(paste0(
      "The items are columns, and ", deparse1(side), " is none. Make it a column of the data first."
    ), NULL))
  }
  names <- unlist(lapply(as.list(side)[-1], item_names, columns, environment), use.names = FALSE)
  if (operator != ":") {
    return(names)
  }
  ends <- match(names, columns)
  if (anyNA(ends) || length(ends) != 2) {
    stop(input_error(paste0(deparse1(side), " needs a data frame with both those columns."), NULL))
  }
  columns[ends[1]:ends[2]]
}

# A one-sided formula as text, which Python reads, or NULL if it has no terms. A dot stands for the
# `others`.
predictor_terms <- function(formula, others = character()) {
  empty <- list2DF(stats::setNames(rep(list(logical()), length(others)), others))
  terms <- stats::terms(formula, data = if (length(others)) empty, keep.order = TRUE)
  labels <- attr(terms, "term.labels")
  if (!length(all.vars(formula))) {
    return(NULL)
  }
  text <- if ("." %in% all.vars(formula)) paste(labels, collapse = " + ") else deparse1(formula[[2]])
  if (nzchar(text)) gsub("\\bas\\.factor\\(", "factor(", text)
}
