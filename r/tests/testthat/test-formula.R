test_that("items are named in any of the forms", {
  chosen <- c("ticked", "count", "often")
  for (formula in list(
    cbind(ticked, count, often) ~ 1, ticked + count + often ~ 1, ticked:often ~ 1,
    all_of(chosen) ~ 1
  )) {
    expect_equal(model_columns(formula, survey), list(items = chosen, predictors = NULL))
  }
  expect_error(model_columns(log(age) ~ 1, survey), "is none", class = "lca_input_error")
  expect_error(model_columns(~age, survey), "as in cbind", class = "lca_input_error")
})

test_that("a dot stands for the columns that are no items", {
  expect_equal(model_columns("*t*" ~ . - id, survey)$predictors, "words + age")
  expect_equal(model_columns(count ~ as.factor(id) * age, survey)$predictors, "factor(id) * age")
})

test_that("messages spell options for R", {
  expect_equal(in_r_words("Add trait=True\n(--trait), or id= (--id)."), "Add trait=TRUE, or id=.")
  expect_equal(
    in_r_words("Give real={'a: [b]': [7, 9]} (--real \"a: [b]=7,9\")."),
    "Give real=list('a: [b]' = c(7, 9))."
  )
  expect_equal(in_r_words("pairs=[('a', 'b')] (--pairs a:b)"), "pairs=list(c('a', 'b'))")
})

test_that("an option's formula only names columns, which the dot then leaves out", {
  expect_equal(option_columns(~ a + b, "outcomes"), c("a", "b"))
  expect_equal(option_columns(~ Surv(event = ev == 0, t), "survival"), c("t", "ev", "0"))
  for (formula in list(~ I(1 / p), ~ log(a), ~ a - b, a ~ b, ~ Surv(t, ev > 0))) {
    expect_error(option_columns(formula, "survival"), "only name", class = "lca_input_error")
  }
  expect_equal(model_columns(ticked:often ~ ., survey, id = ~id, weights = "age")$predictors, "words")
  expect_error(model_columns(ticked:often ~ 1, survey, 2), "by its name")
})
