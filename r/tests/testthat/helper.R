# The tests install nothing, so they need to be told of a Python that has bayeslcr.
skip_without_python <- function() {
  skip_if_not(nzchar(Sys.getenv("RETICULATE_PYTHON")), "RETICULATE_PYTHON is not set")
}

# Two clear classes, with each kind of column and some NA in each.
survey <- local({
  set.seed(1)
  size <- 200
  high <- runif(size) < 0.4
  step <- function() 1L + rbinom(size, 2, ifelse(high, 0.85, 0.15))
  data.frame(
    id = 1000L + seq_len(size),
    ticked = replace(step() > 1, 1:7, NA),
    count = replace(step(), 8:12, NA),
    often = factor(replace(step(), 13:15, NA), 1:3, c("Oak", "Elm", "Ash"), ordered = TRUE),
    words = replace(c("Never", "Sometimes", "Always")[step()], 16:17, NA),
    age = round(rnorm(size, 40 + 6 * high, 10))
  )
})

quick_fit <- function(formula, data = survey, ...) {
  lca_fit(formula, data, classes = 2, select = "none", progress = FALSE, ...)
}
