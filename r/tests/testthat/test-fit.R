skip_without_python()
fit <- quick_fit(ticked:words ~ age, id = ~id)

test_that("NA is missing in every kind of column, and a factor keeps its order", {
  expect_equal(fit$missing$missing, c(7, 5, 3, 2, 0))
  answers <- with(fit$profiles, lapply(split(answer, item), unique))
  expect_equal(answers$often, c("Oak", "Elm", "Ash"))
  expect_length(answers$ticked, 2)
})

test_that("haven's labels and missing codes are read", {
  skip_if_not_installed("haven")
  labels <- c(Low = 1, Middle = 2, High = 3, Refused = 9)
  codes <- replace(as.double(survey$count), 20:22, 9)
  survey$count <- haven::labelled_spss(codes, labels, na_values = 9, label = "How much?")
  tagged <- replace(as.double(survey$often), 30, haven::tagged_na("a"))
  survey$often <- haven::labelled(tagged, c(labels[1:3], Skipped = haven::tagged_na("a")))
  labelled <- quick_fit(ticked:words ~ 1, survey)
  expect_equal(labelled$missing$missing, c(7, 8, 4, 2))
  expect_equal(with(labelled$profiles, unique(answer[item == "count"])), names(labels)[1:3])
})

test_that("tables are plain data frames with their labels", {
  expect_identical(class(fit$profiles), "data.frame")
  expect_named(fit$profiles, c("item", "answer", "class", "mean", "sd", "lower", "upper"))
  expect_equal(coef(fit)$term[2], "age")
  expect_equal(fit$relabel(c("2" = "High"))$shares$class, c("1", "High"))
  expect_equal(nrow(fit$class_probabilities(at = data.frame(age = c(30, 50)))), 4)
  expect_true("groups" %in% lca_options()$option)
  expect_error(fit$profile, "no member")
})

test_that("it prints, summarises, plots and reports", {
  expect_output(print(fit), "^Converged")
  expect_output(print(summary(fit)), "odds_ratios")
  drawn <- tempfile(fileext = ".pdf")
  pdf(drawn)
  plot(fit)
  dev.off()
  expect_gt(file.size(drawn), 10000)
  report <- lca_report(fit, tempfile(fileext = ".html"))
  expect_match(readLines(report), "Latent class", all = FALSE, ignore.case = TRUE)
})

test_that("predictions keep the rows and their ids", {
  own <- predict(fit)
  expect_identical(own$id, survey$id)
  expect_identical(own$class, fit$assigned$class)
  expect_equal(predict(fit, survey[5:6, ]), own[5:6, ], ignore_attr = TRUE, tolerance = 1e-4)
  appended <- predict(fit, survey, append = TRUE)
  expect_identical(appended[names(survey)], survey)
  expect_identical(appended$class, predict(fit, survey, type = "class"))
})

test_that("a fit survives saveRDS, and its own file", {
  saveRDS(fit, path <- tempfile())
  expect_equal(readRDS(path)$shares, fit$shares)
  shared <- lca_load(lca_save(fit, tempfile(fileext = ".nc"), rows = FALSE))
  expect_equal(shared$shares, fit$shares)
})

test_that("a doubt is an error whose options settle it, and no convergence is a warning", {
  survey$age[1:9] <- -99
  doubt <- expect_error(quick_fit(ticked:words ~ age, survey), "-99", class = "lca_input_error")
  expect_match(conditionMessage(doubt), 'missing = list(age = "-99")', fixed = TRUE)
  arguments <- list(ticked:words ~ age, survey, draws = 10, priors = lca_priors(coefficient_sd = 1))
  expect_warning(short <- do.call(quick_fit, c(arguments, doubt$options)), "NOT CONVERGED")
  expect_equal(short$missing$missing[5], 9)
})

test_that("numbers of classes are compared", {
  table <- lca_compare(ticked:words ~ 1, survey, classes = 1:2, progress = FALSE)
  expect_equal(table$classes[table$recommended], 2)
  expect_output(print(table), "recommended number is 2")
  expect_identical(class(summary(table)), "data.frame")
  pdf(NULL)
  expect_invisible(plot(table))
  dev.off()
})

test_that("a panel's classes come in the order of its rows", {
  panel <- transform(survey, id = rep(1:100, 2), wave = rep(1:2, each = 100))
  moving <- suppressWarnings(quick_fit(ticked:words ~ 1, panel, id = ~id, wave = ~wave, draws = 50))
  keyed <- predict(moving)
  expect_equal(predict(moving, panel, type = "class"), keyed$class[order(keyed$wave)])
  expect_error(predict(moving, type = "class"), "newdata")
})
