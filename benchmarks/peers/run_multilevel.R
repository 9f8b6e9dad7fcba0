# Time a multilevel latent class model by maximum likelihood: ten starts of glca, or multilevLCA's
# own start, from k-means. The items are 0 or 1. Only glca is given predictors.
# Usage: Rscript run_multilevel.R CSV --program glca --items a,b,c --groups school --classes 3
#        --group_classes 2 [--predictors x,y] [--starts 10] [--seed 1]

arguments <- commandArgs(trailingOnly = TRUE)
flags <- matrix(arguments[-1], nrow = 2)
defaults <- list(starts = 10, seed = 1, predictors = "")
settings <- modifyList(defaults, setNames(as.list(flags[2, ]), sub("^--", "", flags[1, ])))
suppressPackageStartupMessages(library(settings$program, character.only = TRUE))
data <- read.csv(arguments[1], na.strings = "")
data$unit <- data[[settings$groups]]
items <- strsplit(settings$items, ",")[[1]]
predictors <- strsplit(settings$predictors, ",")[[1]]
classes <- as.integer(settings$classes)
group_classes <- as.integer(settings$group_classes)

by_glca <- function() {
  data[items] <- lapply(data[items], factor)
  formula <- as.formula(sprintf("item(%s) ~ %s", settings$items, paste(c(1, predictors), collapse = "+")))
  glca(
    formula, group = unit, data = data, nclass = classes, ncluster = group_classes,
    n.init = as.integer(settings$starts), std.err = FALSE, verbose = FALSE
  )$gof$loglik
}

by_multilevlca <- function() {
  stopifnot(length(predictors) == 0)
  fit <- multiLCA(data, items, classes, "unit", group_classes, incomplete = TRUE, verbose = FALSE)
  tail(as.vector(fit$LLKSeries), 1)
}

set.seed(as.integer(settings$seed))
fitted <- if (settings$program == "glca") by_glca else by_multilevlca
timing <- system.time(capture.output(maximum <- fitted()))
result <- list(
  peer = paste(settings$program, packageVersion(settings$program)),
  cpu_seconds = timing[["user.self"]] + timing[["sys.self"]],
  log_likelihood = maximum
)
writeLines(jsonlite::toJSON(result, auto_unbox = TRUE, digits = NA))
