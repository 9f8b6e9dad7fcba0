#' Compare numbers of classes
#'
#' Fits each number to the same respondents, and gives AIC, BIC, LOO and entropy.
#'
#' @inheritParams lca_fit
#' @param classes The numbers of classes.
#' @param x,object A comparison.
#' @param criteria The columns to draw.
#' @param ... Options as in [lca_fit()], and `bootstrap`, the replicates for a likelihood-ratio test.
#' @return A data frame with a row for each number. `print()` shows the findings and its main
#'   columns, and `summary()` returns all its columns as a plain data frame.
#' @examples
#' \dontrun{
#' table <- lca_compare(little_interest:daytime_sleepiness ~ 1, lca_nhanes(), classes = 1:5)
#' plot(table)
#' }
#' @export
lca_compare <- function(formula, data, classes = 1:6, ...) {
  model <- model_columns(formula, data, ...)
  table <- call_python(NULL, "compare", data,
    items = model$items, classes = as.list(classes), predictors = model$predictors, ...
  )
  structure(table, class = c("lca_comparison", "data.frame"))
}

#' @rdname lca_compare
#' @export
summary.lca_comparison <- function(object, ...) structure(object, class = "data.frame")

#' @export
`[.lca_comparison` <- function(x, ...) summary(x)[...]

#' @rdname lca_compare
#' @export
print.lca_comparison <- function(x, ...) {
  main <- c(
    "covariance", "classes", "bic", "bootstrap_p", "loo", "entropy", "smallest_class",
    "converged", "recommended"
  )
  writeLines(c(strwrap(attr(x, "verdict")), ""))
  print_rounded(x[intersect(main, names(x))], 2)
  invisible(x)
}

#' @rdname lca_compare
#' @export
plot.lca_comparison <- function(x, criteria = c("bic", "adjusted_bic", "aic"), ...) {
  rows <- summary(x)
  chosen <- rows$covariance[rows$recommended]
  if (length(chosen)) rows <- rows[rows$covariance == chosen, ]
  marks <- seq_along(criteria)
  graphics::matplot(rows$classes, rows[criteria],
    type = "b", pch = marks, lty = marks, col = 1, xaxt = "n",
    xlab = "Classes", ylab = "Criterion", ...
  )
  graphics::axis(1, rows$classes)
  graphics::legend("topright", criteria, pch = marks, lty = marks, bty = "n")
  invisible(x)
}
