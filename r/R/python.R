# Setting up Python, and calling it.

python <- new.env()
python_versions <- ">=3.11,<3.14" # for which every dependency is checked to have a wheel

# This runs as the package is installed, when the folder above is the clone.
clone <- normalizePath("..", winslash = "/")

# The Python package's source. Git on Windows does not make the links in inst/python, and there it
# is taken from the clone.
python_source <- function() {
  folders <- c(system.file("python", package = "bayeslcr"), clone)
  found <- folders[dir.exists(file.path(folders, "src", "bayeslcr"))]
  if (!length(found)) {
    stop("The Python source is not where it was. Install this package again from its clone, with ",
      'install.packages("r", repos = NULL, type = "source").',
      call. = FALSE
    )
  }
  found[1]
}

# Makes a virtual environment for this build of the package, if there is none yet, and chooses it.
# On a computer with no suitable Python, reticulate downloads one.
use_own_python <- function() {
  folder <- file.path(tools::R_user_dir("bayeslcr", "cache"), "python")
  stamp <- file.path(folder, "built-for")
  build <- utils::packageDescription("bayeslcr")$Built
  if (!(file.exists(stamp) && reticulate::virtualenv_exists(folder) && readLines(stamp) == build)) {
    starter <- reticulate::virtualenv_starter(python_versions)
    if (is.null(starter)) {
      return(reticulate::py_require(python_source(), python_version = python_versions))
    }
    message("Setting up Python for bayeslcr in ", folder, ". This takes a minute, once.")
    unlink(folder, recursive = TRUE)
    reticulate::virtualenv_create(folder, starter, packages = FALSE)
    pip <- c("-m pip install --quiet --disable-pip-version-check", shQuote(python_source()))
    if (system2(reticulate::virtualenv_python(folder), pip)) {
      stop("pip could not install the Python packages, for the reason above.", call. = FALSE)
    }
    writeLines(build, stamp)
  }
  reticulate::use_virtualenv(folder, required = TRUE)
}

# A module of bayeslcr.r. A Python that the user has chosen, or that is running, is left in place.
module <- function(name) {
  if (is.null(python[[name]])) {
    if (!reticulate::py_available() && !nzchar(Sys.getenv("RETICULATE_PYTHON"))) use_own_python()
    if (!reticulate::py_module_available("bayeslcr.r")) {
      stop("The Python in use, ", reticulate::py_exe(), ", does not have this version of bayeslcr. ",
        "Restart R and use bayeslcr before any other Python, with RETICULATE_PYTHON unset. Or run ",
        "reticulate::py_install(", deparse(python_source()), ", pip = TRUE).",
        call. = FALSE
      )
    }
    python[[name]] <- reticulate::import(paste0("bayeslcr.r.", name))
  }
  python[[name]]
}

# Gets a member of a Python fit, or of the package if the owner is NULL, and calls it if it can be.
call_python <- function(.owner, .member, ...) {
  given <- list(...)
  is_named <- nzchar(names(given) %||% character(length(given)))
  given <- Map(to_python, given, names(given) %||% "")
  options <- if (any(is_named)) given[is_named]
  reply <- module("calls")$call(.owner, .member, unname(given[!is_named]), options)
  if (!is.null(reply$error)) stop(input_error(reply$error, reply$settling))
  for (text in reply$warnings) warning(in_r_words(text), call. = FALSE)
  from_python(reply$value)
}

# The condition for a mistake in the input. Its `options` would settle any doubts about the data.
input_error <- function(text, settling = NULL) {
  text <- in_r_words(text)
  if (length(settling)) {
    values <- vapply(settling, function(value) deparse1(value, collapse = ""), "")
    arguments <- paste(names(settling), "=", values, collapse = ", ")
    text <- paste0(text, "\nFor the likelier reading, give:\n  ", arguments)
  }
  errorCondition(text, options = settling, class = "lca_input_error")
}

# Messages spell an option for Python and then for the command. This respells it for R.
in_r_words <- function(text) {
  pattern <- r"--(\b[a-z_]+=([\[{'](?s:(?!\s\(--).)*?|[\w.]*)\s\(--([^()"]|"[^"]*")*\))--"
  spelled <- gregexpr(pattern, text, perl = TRUE)
  regmatches(text, spelled) <- lapply(regmatches(text, spelled), function(found) {
    found <- sub("(?s)\\s\\(--.*", "", found, perl = TRUE)
    unquoted <- function(pattern) paste0("(?:'[^']*'|\"[^\"]*\")(*SKIP)(*F)|", pattern)
    changes <- c(
      "\\(" = "c(", "=\\[(?=c\\()" = "=list(", "\\[" = "c(", "\\{" = "list(", "[]}]" = ")",
      ": " = " = ", "\\bTrue\\b" = "TRUE", "\\bFalse\\b" = "FALSE"
    )
    for (old in names(changes)) found <- gsub(unquoted(old), changes[[old]], found, perl = TRUE)
    found
  })
  text
}

`%||%` <- function(value, otherwise) if (is.null(value)) otherwise else value
