#' Fit a latent class model
#'
#' Finds the classes, their number unless it is given, and what predicts membership. The first
#' call sets up Python and compiles the sampler, which takes a minute or two.
#'
#' A fit has every member of a fit in Python, by `$`: `fit$profiles`, `fit$odds_ratios`,
#' `fit$checks$pairs`, `fit$relabel(c("Low", "High"))` and so on. `names(fit)` lists them. A table
#' is a plain data frame. A fit can be kept with [saveRDS()], and then holds the answers.
#'
#' @param formula The items on the left, and the predictors or `1` on the right. The items are
#'   `cbind(q1, q2, q3)`, `q1 + q2 + q3`, a range `q1:q9`, a pattern `"q*"`, or `all_of(names)`.
#' @param data A data frame, or the path of a file. Factors, logical columns and haven's labelled
#'   columns are read as what they are, and `NA` is missing. No row is dropped for an `NA`.
#' @param ... Any option of `bayeslcr.fit` in Python, such as `classes = 3` or
#'   `types = c(bmi = "normal")`. Name columns in text or in a formula, as in `weights = ~w`.
#'   [lca_options()] lists them.
#' @return A fit, of class `lca_fit`. A mistake in the input is an error of class
#'   `lca_input_error`.
#' @seealso [print.lca_fit()], [predict.lca_fit()], [plot.lca_fit()], [lca_report()]
#' @examples
#' \dontrun{
#' survey <- lca_nhanes()
#' fit <- lca_fit(little_interest:daytime_sleepiness ~ age + sex, survey)
#' fit
#' fit$odds_ratios
#' }
#' @export
lca_fit <- function(formula, data, ...) {
  model <- model_columns(formula, data, ...)
  call_python(NULL, "fit", data, items = model$items, predictors = model$predictors, ...)
}

#' @rdname lca_fit
#' @export
lca_options <- function() call_python(module("calls"), "options")

#' Priors
#'
#' @param ... Arguments of `bayeslcr.Priors` in Python, such as `coefficient_sd = 2.5`.
#' @param paper Whether to start from the paper's priors, in place of the defaults.
#' @return What [lca_fit()] takes as `priors`.
#' @export
lca_priors <- function(..., paper = FALSE) {
  call_python(NULL, if (paper) "Priors.paper" else "Priors", ...)
}

#' Depression and sleep in 5,533 adults
#'
#' From NHANES 2017-2018, by the US National Center for Health Statistics (public domain), as
#' recoded in Russ Poldrack's Python package nhanes. It is unweighted.
#'
#' @return A data frame. The items run from `little_interest` to `daytime_sleepiness`.
#' @export
lca_nhanes <- function() call_python(NULL, "datasets.nhanes")

#' Write a report, or save and open a fit
#'
#' @param fit A fit.
#' @param path For `lca_report()`, an .html file, or a .docx or .tex file for a manuscript. For the
#'   others, a .nc file, which Python and the command open too.
#' @param ... `combine`, answers to show together; or `rows = FALSE`, to save no respondent's data.
#' @return `lca_load()` returns a fit, and the others their `path`, invisibly.
#' @export
lca_report <- function(fit, path, ...) {
  fit$report(path.expand(path), ...)
  invisible(path)
}

#' @rdname lca_report
#' @export
lca_save <- function(fit, path, ...) {
  fit$save(path.expand(path), ...)
  invisible(path)
}

#' @rdname lca_report
#' @export
lca_load <- function(path) call_python(NULL, "load", path.expand(path))

# A Python object does not survive saveRDS() or a restart, so a fit carries its saved file too.
new_fit <- function(object) {
  path <- tempfile(fileext = ".nc")
  on.exit(unlink(path))
  module("calls")$save_whole(object, path)
  saved <- readBin(path, "raw", file.size(path))
  structure(list(), handle = list2env(list(object = object), parent = emptyenv()), saved = saved,
    class = "lca_fit"
  )
}

python_fit <- function(fit) {
  calls <- module("calls")
  handle <- attr(fit, "handle")
  if (reticulate::py_is_null_xptr(handle$object)) {
    path <- tempfile(fileext = ".nc")
    on.exit(unlink(path))
    writeBin(attr(fit, "saved"), path)
    handle$object <- calls$bayeslcr$load(path)
  }
  handle$object
}

#' @export
names.lca_fit <- function(x) module("calls")$MEMBERS

#' @importFrom utils .DollarNames
#' @export
.DollarNames.lca_fit <- function(x, pattern = "") grep(pattern, names(x), value = TRUE)

#' @export
`$.lca_fit` <- function(x, name) {
  if (!name %in% names(x)) {
    stop("A fit has no member ", name, ". names(fit) lists them.", call. = FALSE)
  }
  get_member <- function(...) call_python(python_fit(x), name, ...)
  if (name %in% module("calls")$METHODS) get_member else get_member()
}

#' @export
`[[.lca_fit` <- function(x, i, ...) `$.lca_fit`(x, i)

#' @importFrom utils str
#' @export
str.lca_fit <- function(object, ...) cat(" A fit of bayeslcr. names() lists its members.\n")
