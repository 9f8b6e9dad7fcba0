# Time LMest's maximum likelihood fit of a latent transition model with predictors.
# Usage: Rscript run_lmest.R CSV --items a,b --id id --wave wave --predictors x,y
#        --transition-predictors x --classes 3 [--starts 10] [--seed 1]
# The first start is LMest's deterministic one, and the others are random.

suppressPackageStartupMessages(library(LMest))

arguments <- commandArgs(trailingOnly = TRUE)
flags <- matrix(arguments[-1], nrow = 2)
given <- setNames(strsplit(flags[2, ], ","), sub("^--", "", flags[1, ]))
settings <- modifyList(list(starts = 10, seed = 1), given)
stopifnot(setequal(names(settings), c(
  "items", "id", "wave", "predictors", "transition-predictors", "classes", "starts", "seed"
)))
items <- settings$items
first <- settings$predictors
moves <- settings[["transition-predictors"]]
long <- read.csv(arguments[1], na.strings = "")

# Every person gets a row at every wave, or LMest would put the mean in place of their predictors.
people <- unique(long[c(settings$id, union(first, moves))])
stopifnot(!anyDuplicated(people[[settings$id]]), !anyNA(people))
waves <- unique(long[settings$wave])
index <- c(settings$id, settings$wave)
data <- merge(merge(people, waves), long[c(index, items)], all.x = TRUE)
data[index] <- lapply(data[index], function(column) as.integer(factor(column)))
data[items] <- lapply(data[items], function(item) as.integer(factor(item)) - 1)
data <- data[order(data[[settings$id]], data[[settings$wave]]), ]

summed <- function(columns) paste(columns, collapse = " + ")
responses <- as.formula(paste(summed(items), "~ NULL"))
latent <- as.formula(paste("~", summed(first), "|", summed(moves)))
maximum <- function(is_random) {
  lmest(
    responses, latent, data, index,
    k = as.integer(settings$classes), start = as.integer(is_random), tol = 1e-8
  )$lk
}

set.seed(as.integer(settings$seed))
timing <- system.time(
  capture.output(maxima <- sapply(seq_len(as.integer(settings$starts)) > 1, maximum))
)
result <- list(
  peer = paste("LMest", packageVersion("LMest")),
  people = nrow(people),
  cpu_seconds = timing[["user.self"]] + timing[["sys.self"]],
  log_likelihood = max(maxima),
  starts_at_best = sum(maxima > max(maxima) - 0.05)
)
writeLines(jsonlite::toJSON(result, auto_unbox = TRUE, digits = NA))
