# Time poLCA's maximum likelihood fit of a latent class regression.
# Usage: Rscript run_polca.R CSV --items a,b --predictors x,y --classes 3 [--starts 10] [--seed 1]

suppressPackageStartupMessages(library(poLCA))

arguments <- commandArgs(trailingOnly = TRUE)
flags <- matrix(arguments[-1], nrow = 2)
given <- setNames(as.list(flags[2, ]), sub("^--", "", flags[1, ]))
settings <- modifyList(list(starts = 10, seed = 1), given)
stopifnot(setequal(names(settings), c("items", "predictors", "classes", "starts", "seed")))
items <- strsplit(settings$items, ",")[[1]]
predictors <- strsplit(settings$predictors, ",")[[1]]

data <- read.csv(arguments[1], na.strings = "")
data <- data[complete.cases(data[predictors]) & rowSums(!is.na(data[items])) > 0, ]
data[items] <- lapply(data[items], function(item) as.integer(factor(item)))
formula <- reformulate(predictors, str2lang(sprintf("cbind(%s)", settings$items)))

set.seed(as.integer(settings$seed))
timing <- system.time(
  fit <- poLCA(
    formula, data,
    nclass = as.integer(settings$classes), nrep = as.integer(settings$starts),
    na.rm = FALSE, verbose = FALSE
  )
)
result <- list(
  peer = paste("poLCA", packageVersion("poLCA")),
  rows = fit$N,
  cpu_seconds = timing[["user.self"]] + timing[["sys.self"]],
  log_likelihood = fit$llik
)
writeLines(jsonlite::toJSON(result, auto_unbox = TRUE, digits = NA))
