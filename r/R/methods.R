#' The main results of a fit
#'
#' `print()` gives the verdict on convergence and the findings, in about one screen. `summary()`
#' gives the main tables, and `coef()` the log odds against the reference class.
#'
#' @param x,object A fit, or its summary.
#' @param digits The number of decimals to print.
#' @param ... Not used.
#' @return `summary()` returns a list of the `verdict` and of data frames, and `coef()` one data
#'   frame. An estimate has a `mean`, an `sd`, and a 95% interval from `lower` to `upper`.
#' @export
print.lca_fit <- function(x, ...) {
  writeLines(in_r_words(x$summary()))
  invisible(x)
}

#' @rdname print.lca_fit
#' @export
summary.lca_fit <- function(object, ...) {
  wanted <- c(
    "shares", "profiles", "means", "growth", "transitions", "odds_ratios",
    "transition_odds_ratios", "outcomes", "hazard_ratios"
  )
  tables <- Filter(nrow, sapply(wanted, function(name) object[[name]], simplify = FALSE))
  structure(c(list(verdict = object$diagnostics$verdict), tables), class = "summary.lca_fit")
}

#' @rdname print.lca_fit
#' @export
print.summary.lca_fit <- function(x, digits = 3, ...) {
  writeLines(strwrap(x$verdict))
  for (name in names(x)[-1]) {
    cat("\n$", name, "\n", sep = "")
    print_rounded(x[[name]], digits)
  }
  invisible(x)
}

print_rounded <- function(table, digits) {
  columns <- lapply(table, function(it) if (is.numeric(it)) round(it, digits) else it)
  print(list2DF(columns), row.names = FALSE)
}

#' @rdname print.lca_fit
#' @importFrom stats coef
#' @export
coef.lca_fit <- function(object, ...) object$coefficients

#' Class probabilities
#'
#' @param object A fit.
#' @param newdata A data frame or a file with the fit's columns. By default it is the fit's rows.
#' @param type Whether to give every class's probability, or only the likeliest class.
#' @param ... Options of `predict` in Python. With `append = TRUE`, `newdata` itself is returned,
#'   with the class and the probabilities as further columns.
#' @return A data frame with the row's number or id, its likeliest `class`, and `probability_1` and
#'   so on; a panel study has a row for each person and wave. With `type = "class"`, it is
#'   a vector in the order of the data's rows.
#' @importFrom stats predict
#' @export
predict.lca_fit <- function(object, newdata = NULL, type = c("probability", "class"), ...) {
  if (is.null(newdata) && ...length()) {
    stop(input_error("Those options need newdata. Give the fit's own data there."))
  }
  if (match.arg(type) == "class") {
    return(class_by_row(object, newdata, ...))
  }
  table <- if (is.null(newdata)) object$membership else object$predict(newdata, ...)
  if (isTRUE(list(...)$append)) {
    if (!is.data.frame(newdata)) {
      return(table)
    }
    added <- table[-seq_len(sum(vapply(newdata, NCOL, 1) == 1))]
    return(replace(newdata, names(added), added))
  }
  is_probability <- startsWith(names(table), "probability_")
  likeliest <- object$classes[max.col(table[is_probability], ties.method = "first")]
  is_key <- cumsum(is_probability) == 0
  cbind(table[is_key], class = likeliest, table[!is_key])
}

# The likeliest class of each row of the data, in their order. A panel's tables are in another.
class_by_row <- function(fit, newdata, ...) {
  if (is.null(newdata)) {
    if (is.null(fit$provenance$file_rows)) {
      return(fit$assigned$class)
    }
    stop(input_error("With repeated measures, give the data as newdata, to get its rows' classes."))
  }
  table <- fit$predict(newdata, append = TRUE, ...)
  last <- utils::tail(grep("^(lca_)*class($|_)", names(table), value = TRUE), 1)
  if (!endsWith(last, "class")) {
    stop(input_error("A wide panel has a class at each wave. Use append = TRUE."))
  }
  table[[last]]
}

#' Plot a fit
#'
#' @param x A fit.
#' @param type The plot, such as `"profiles"`, `"odds_ratios"` or `"transitions"`. By default it is
#'   `"lines"`, or `"trajectories"` for a study of those.
#' @param path A .pdf, .svg, .eps, .png or .tiff file to write in place of drawing it. Use this for
#'   a journal, as R's own device is given pixels.
#' @param ... The plot's options in Python, such as `items`, `size` or `title`.
#' @return `x`, invisibly.
#' @export
plot.lca_fit <- function(x, type = NULL, path = NULL, ...) {
  calls <- module("calls")
  type <- match.arg(type, calls$plot_names(python_fit(x)))
  figure <- call_python(python_fit(x), paste0("plot.", type), ..., path = path)
  if (is.null(path)) {
    pixels <- calls$pixels(figure, 200L)
    size <- dim(pixels)
    image <- structure(as.integer(pixels), dim = rev(size), class = "nativeRaster", channels = 4L)
    margins <- graphics::par(mar = numeric(4))
    on.exit(graphics::par(margins))
    graphics::plot.new()
    graphics::plot.window(c(0, size[1]), c(0, size[2]), asp = 1, xaxs = "i", yaxs = "i")
    graphics::rasterImage(image, 0, 0, size[1], size[2])
  }
  invisible(x)
}
