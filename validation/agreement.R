# poLCA's estimates and label.switching's permutations, for agreement.py.
# Usage: Rscript agreement.R polca|stephens INPUT.json

arguments <- commandArgs(trailingOnly = TRUE)
input <- jsonlite::fromJSON(arguments[2])

run_polca <- function() {
  formula <- reformulate(input$predictors, str2lang(sprintf("cbind(%s)", toString(input$items))))
  set.seed(1)
  fit <- poLCA::poLCA(
    formula, read.csv(input$file),
    nclass = input$classes, nrep = 10, maxiter = 5000, verbose = FALSE
  )
  list(
    version = format(packageVersion("poLCA")),
    log_likelihood = fit$llik,
    parameters = fit$npar,
    membership = fit$posterior,
    profiles = do.call(cbind, unname(fit$probs)),
    coefficients = rbind(0, t(fit$coeff))
  )
}

run_stephens <- function() {
  list(
    version = format(packageVersion("label.switching")),
    orders = label.switching::stephens(input$probabilities)$permutations - 1
  )
}

result <- switch(arguments[1], polca = run_polca(), stephens = run_stephens())
writeLines(jsonlite::toJSON(result, auto_unbox = TRUE, digits = NA))
