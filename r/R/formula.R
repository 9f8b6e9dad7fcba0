# A model's formula, as the options `items` and `predictors`.

# The options whose columns have a part of their own, and so are not among the dot's predictors.
taken_by <- c(
  "id", "wave", "time", "groups", "weights", "strata", "clusters", "counts", "known", "outcomes",
  "survival"
)

model_columns <- function(formula, data, ...) {
  if (!inherits(formula, "formula") || length(formula) != 3) {
    stop(input_error("Give the items and then the predictors, as in cbind(q1, q2, q3) ~ age."))
  }
  options <- list(...)
  if (sum(nzchar(names(options))) < length(options)) {
    stop(input_error("Give each option by its name, as in classes = 3."))
  }
  columns <- if (is.data.frame(data)) names(data) else character()
  items <- item_names(formula[[2]], columns, environment(formula))
  options <- options[names(options) %in% taken_by]
  taken <- c(items, as.character(unlist(Map(to_python, options, names(options)))))
  is_taken <- Reduce(`|`, lapply(utils::glob2rx(taken), grepl, x = columns)) | columns %in% taken
  list(items = items, predictors = predictor_terms(formula[-2], columns[!is_taken]))
}

# The columns in an option's formula: names joined by +, or Surv(time, event), in which the event
# may be a comparison such as status == 2. Anything else would have to be computed, and is refused.
option_columns <- function(formula, option) {
  is_call_of <- function(term, name) is.call(term) && identical(term[[1]], as.name(name))
  refuse <- function() {
    stop(input_error(paste0(
      "As a formula, ", option, " can only name columns, and is ", deparse1(formula), ". ",
      if (option == "where") 'Give it as text, such as "age >= 18".' else "Make that a column first."
    )))
  }
  names_in <- function(term) {
    if (is_call_of(term, "+")) {
      return(unlist(lapply(as.list(term)[-1], names_in)))
    }
    if (is.name(term)) as.character(term) else refuse()
  }
  if (length(formula) != 2) refuse()
  side <- formula[[2]]
  if (option != "survival" || !is_call_of(side, "Surv") || length(side) != 3) {
    return(names_in(side))
  }
  side <- match.call(function(time, event) NULL, side)
  event <- side[[3]]
  if (is_call_of(event, "==") && is.atomic(event[[3]])) {
    return(c(names_in(side[[2]]), names_in(event[[2]]), as.character(event[[3]])))
  }
  c(names_in(side[[2]]), names_in(event))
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
    )))
  }
  names <- unlist(lapply(as.list(side)[-1], item_names, columns, environment), use.names = FALSE)
  if (operator != ":") {
    return(names)
  }
  ends <- match(names, columns)
  if (anyNA(ends) || length(ends) != 2) {
    stop(input_error(paste0(deparse1(side), " needs a data frame with both those columns.")))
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
