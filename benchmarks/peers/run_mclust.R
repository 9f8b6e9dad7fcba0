# Time mclust's maximum likelihood fits of normal mixtures, from random starts.
# Usage: Rscript run_mclust.R CSV --items a,b --models EEI,VVV --classes 2,2 --maxima -10.5,-9.1
#        [--starts 100] [--seed 1]
# Each model, with its number of classes, is restarted until it is within 0.5 of its maximum or above.

suppressPackageStartupMessages(library(mclust))

arguments <- commandArgs(trailingOnly = TRUE)
flags <- matrix(arguments[-1], nrow = 2)
given <- setNames(strsplit(flags[2, ], ","), sub("^--", "", flags[1, ]))
settings <- modifyList(list(starts = 100, seed = 1), given)
data <- as.matrix(read.csv(arguments[1])[settings$items])
standardised <- scale(data)

# Each row starts in the class of the nearest of a few rows that are drawn at random.
random_start <- function(classes) {
  centres <- standardised[sample(nrow(data), classes), , drop = FALSE]
  distances <- apply(centres, 1, function(centre) colSums((t(standardised) - centre)^2))
  unmap(max.col(-distances), seq_len(classes))
}

starts_needed <- function(model, classes, maximum) {
  for (start in seq_len(as.integer(settings$starts))) {
    fit <- suppressWarnings(
      me(data, model, random_start(classes), control = emControl(tol = c(1e-8, 1e-8)))
    )
    if (isTRUE(fit$loglik > maximum - 0.5)) {
      return(start)
    }
  }
  NA
}

cpu <- function(timing) timing[["user.self"]] + timing[["sys.self"]]
set.seed(as.integer(settings$seed))
timing <- system.time(
  starts <- mapply(
    starts_needed, settings$models, as.integer(settings$classes), as.numeric(settings$maxima)
  )
)
default <- system.time(Mclust(data, modelNames = unique(settings$models), verbose = FALSE))
result <- list(
  peer = paste("mclust", packageVersion("mclust")),
  cpu_seconds = cpu(timing),
  starts = sum(ifelse(is.na(starts), as.integer(settings$starts), starts)),
  not_reached = sum(is.na(starts)),
  default_cpu_seconds = cpu(default)
)
writeLines(jsonlite::toJSON(result, auto_unbox = TRUE, digits = NA))
