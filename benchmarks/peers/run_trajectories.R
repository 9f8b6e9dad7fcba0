# Time ten starts of a maximum likelihood fit of quadratic trajectories, by lcmm or by flexmix.
# Usage: Rscript run_trajectories.R CSV --program lcmm --item y --id id --time time --classes 3
#        --random none [--starts 10] [--seed 1]
# lcmm's starts are those of gridsearch(), with 20 iterations each. flexmix has no random effects,
# and a residual variance for each class.

arguments <- commandArgs(trailingOnly = TRUE)
flags <- matrix(arguments[-1], nrow = 2)
settings <- modifyList(list(starts = 10, seed = 1), setNames(as.list(flags[2, ]), sub("^--", "", flags[1, ])))
suppressPackageStartupMessages(library(settings$program, character.only = TRUE))
long <- read.csv(arguments[1], na.strings = "")
data <- na.omit(setNames(long[c(settings$id, settings$time, settings$item)], c("id", "time", "y")))
classes <- as.integer(settings$classes)
starts <- as.integer(settings$starts)

by_lcmm <- function() {
  effects <- list(none = ~ -1, intercept = ~ 1, slope = ~ time)[[settings$random]]
  eval(bquote({
    one <- hlme(y ~ time + I(time^2), random = .(effects), subject = "id", data = data)
    gridsearch(
      hlme(
        y ~ time + I(time^2), mixture = ~ time + I(time^2), random = .(effects), subject = "id",
        ng = .(classes), data = data
      ),
      rep = .(starts), maxiter = 20, minit = one
    )$loglik
  }))
}

by_flexmix <- function() {
  stopifnot(settings$random == "none")
  best <- stepFlexmix(y ~ time + I(time^2) | id, data = data, k = classes, nrep = starts, verbose = FALSE)
  best@logLik
}

set.seed(as.integer(settings$seed))
fitted <- if (settings$program == "lcmm") by_lcmm else by_flexmix
timing <- system.time(capture.output(maximum <- fitted()))
result <- list(
  peer = paste(settings$program, packageVersion(settings$program)),
  cpu_seconds = timing[["user.self"]] + timing[["sys.self"]],
  log_likelihood = maximum
)
writeLines(jsonlite::toJSON(result, auto_unbox = TRUE, digits = NA))
