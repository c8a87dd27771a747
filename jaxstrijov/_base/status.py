"""The one status code of the library."""

import enum


class Status(enum.IntEnum):
    """How a computation ended. A kernel returns the integer; `Status(int(code))` names it.

    >>> Status(0).name
    'OK'
    """

    OK = 0
    RANK_DEFICIENT = 1
    ILL_CONDITIONED = 2
    STEP_LIMIT = 3
    SEPARATED = 4
    ONE_CLASS = 5
    INVALID_INPUT = 6
    NOT_FINITE = 7
    RAISED = 8

    @property
    def message(self) -> str:
        """The cause and its remedy, in words."""
        return _MESSAGES[self]


_MESSAGES = {
    Status.OK: "The computation succeeded.",
    Status.RANK_DEFICIENT: (
        "Some columns are linear combinations of others, so the fit stopped at the rank. "
        "collinearity.diagnose names them; drop those, or add a penalty."
    ),
    Status.ILL_CONDITIONED: (
        "Some columns are too nearly dependent for this precision to tell apart. "
        "Use float64, drop the columns that collinearity.diagnose names, or add a penalty."
    ),
    Status.STEP_LIMIT: (
        "The step limit came before the solution. Raise the limit, or add a penalty."
    ),
    Status.SEPARATED: (
        "Some features separate the two classes, so the estimate does not exist. "
        "Use Firth's penalty (firth=True), or drop those features."
    ),
    Status.ONE_CLASS: "The rows hold only one class. Both classes are needed.",
    Status.INVALID_INPUT: (
        "An argument is outside its range, such as a negative penalty or weight. Correct it."
    ),
    Status.NOT_FINITE: (
        "The input holds NaN or infinity, or the arithmetic overflowed. "
        "Remove or fill those values, or rescale the columns."
    ),
    Status.RAISED: "A plain Python function raised an exception.",
}
