"""The stated limits on the size of a run."""

from bayeslcr.errors import InputError

MAX_RESPONDENTS = 10_000_000
MAX_ITEMS = 5_000
MAX_ANSWERS = 100
MAX_PREDICTOR_COLUMNS = 200
MOST_SPELLINGS = 10 * MAX_PREDICTOR_COLUMNS  # of the values in a column of words
LARGEST_MEASUREMENT = 1e50  # so that sums of squares stay far from overflow
LARGEST_COUNT = 1e9  # so that rounding is slight beside a log-likelihood's differences
MAX_CORRELATED = 50  # normal items with a covariance matrix
MAX_GROUPS = 12  # of a predictor with direct effects
MAX_JOINT_ANSWERS = 1300  # to a set of items that pairs join
MAX_COMPLETED_VALUES = 100_000_000  # completions of incomplete rows, by design columns
MAX_UNPACKED_BYTES = 1_000_000_000  # of the file inside an archive
MAX_UPLOAD_BYTES = MAX_UNPACKED_BYTES  # of a file that is given to the page
MAX_R_BYTES, MAX_R_TEXTS = 250_000_000, 2_000_000  # of an R file, which is parsed as a whole
MAX_WAVES = 50
MAX_VISITS = 1_000  # of one person, in a study of trajectories
MAX_VISIT_CELLS = 50_000_000  # its people, by the most visits that anyone has, by its items
MAX_CURVES = 20  # its items
MAX_CLASSES = 100
MAX_STORED_DRAWS = 1_000_000


def check_limit(found: float, limit: int, what: str, remedy: str) -> None:
    """Refuse `found` things, called `what`, if they are more than `limit`."""
    if found > limit:
        raise InputError(f"There are {found:,.0f} {what}, and the limit is {limit:,}. {remedy}")


def check_respondents(found: float, what: str = "rows") -> None:
    """Refuse more rows, or summed counts, than the limit on respondents."""
    check_limit(found, MAX_RESPONDENTS, what, "Use a random sample of the respondents.")
