"""The errors that users see: what is wrong and where, then the change that fixes it."""


class TsneError(Exception):
    """Bad data or a failed job."""

    exit_status = 1

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def in_one_line(self) -> str:
        return f"{self.message.removesuffix('.')}. {self.hint}" if self.hint else self.message


class UsageError(TsneError):
    """Options that cannot work, whatever the data."""

    exit_status = 2


def missing_extra(feature: str, extra: str) -> UsageError:
    return UsageError(
        f"{feature} needs the extra {extra!r}, which is not installed",
        f'In a clone of tsne, run: pip install ".[{extra}]"',
    )


def explained(error: Exception) -> TsneError:
    """Whatever went wrong, as an error to show."""
    if isinstance(error, TsneError):
        return error
    if isinstance(error, MemoryError):
        return TsneError("Out of memory", "Use fewer rows, with --sample.")
    return TsneError(
        f"Unexpected {type(error).__name__}: {error}", "Run again with --debug to see where."
    )
