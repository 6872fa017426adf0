"""The errors that users see: what is wrong and where, then the change that fixes it."""


class TsneError(Exception):
    """Bad data or a failed job."""

    exit_status = 1

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


class UsageError(TsneError):
    """Options that cannot work, whatever the data."""

    exit_status = 2
