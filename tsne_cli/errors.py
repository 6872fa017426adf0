"""The errors that users see: what is wrong and where, then the change that fixes it."""

from collections.abc import Mapping

from tsne_cli.mentions import as_keyword, mentioned, option, spelled
from tsne_cli.settings import KEYWORDS

SAMPLE_HINT = f"Use fewer rows, with {option('sample')}."


class TsneError(ValueError):
    """Bad data or a failed job."""

    exit_status = 1

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def in_one_line(self) -> str:
        return f"{self.message.removesuffix('.')}. {self.hint}" if self.hint else self.message

    def in_terms_of(self, keywords: Mapping[str, str]) -> str:
        """For a caller that has these keywords for options. Advice about others is no use to it."""
        text = self.in_one_line() if mentioned(self.hint) <= keywords.keys() else self.message
        return str(spelled(text, lambda name, value: as_keyword(keywords.get(name, name), value)))

    def __str__(self) -> str:
        return self.in_terms_of({name: name for name in (*KEYWORDS, "color", "size", "dpi")})


class UsageError(TsneError):
    """Options that cannot work, whatever the data."""

    exit_status = 2


class TsneWarning(UserWarning):
    """A map was made, but it may mislead."""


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
        return TsneError("Out of memory", SAMPLE_HINT)
    return TsneError(
        f"Unexpected {type(error).__name__}: {error}",
        f"Run again with {option('debug')} to see where.",
    )
