# Time poLCAParallel's random starts, on one thread, and give the log-likelihood that each reached.
# Usage: Rscript run_polcaparallel.R CSV --items a,b --classes 3 [--starts 200] [--seed 1]

arguments <- commandArgs(trailingOnly = TRUE)
flags <- matrix(arguments[-1], nrow = 2)
given <- setNames(as.list(flags[2, ]), sub("^--", "", flags[1, ]))
settings <- modifyList(list(starts = 200, seed = 1), given)
items <- strsplit(settings$items, ",")[[1]]

data <- read.csv(arguments[1], na.strings = "")[items]
data <- data[rowSums(!is.na(data)) > 0, ]
data[] <- lapply(data, function(item) as.integer(factor(item)))
formula <- reformulate("1", str2lang(sprintf("cbind(%s)", settings$items)))

invisible(loadNamespace("poLCAParallel"))
set.seed(as.integer(settings$seed))
timing <- system.time(
  fit <- poLCAParallel::poLCA(
    formula, data,
    nclass = as.integer(settings$classes), nrep = as.integer(settings$starts), n.thread = 1,
    na.rm = FALSE, verbose = FALSE, calc.se = FALSE, calc.chisq = FALSE
  )
)
result <- list(
  peer = paste("poLCAParallel", packageVersion("poLCAParallel")),
  cpu_seconds = timing[["user.self"]] + timing[["sys.self"]],
  log_likelihoods = as.vector(fit$attempts)
)
writeLines(jsonlite::toJSON(result, auto_unbox = TRUE, digits = NA))
