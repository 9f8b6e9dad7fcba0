library(testthat)
library(bayeslcr)

test_check("bayeslcr")
