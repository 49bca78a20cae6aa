"""What a layer says when it is set up wrongly or does not fit. The Builder adds the place."""

from collections.abc import Mapping, Sequence


class BadArgument(Exception):
    """A setting that no input could make right."""

    def __init__(self, message: str, option: str | None = None, advice: str = "") -> None:
        super().__init__(message)
        self.message, self.option, self.advice = message, option, advice


class Misfit(Exception):
    """A sound layer that does not fit the tensors that reach it."""

    def __init__(
        self,
        rule: str,
        message: str,
        *,
        option: str | None = None,
        mark: str = "",
        working: str = "",
        axis: int | None = None,
        remedies: Sequence[Mapping[str, object]] = (),
        shortfall: int = 0,
    ) -> None:
        super().__init__(message)
        self.rule, self.message = rule, message
        self.option = option  # the setting to point at
        self.mark = mark  # a few words to stand under it
        self.working = working  # the arithmetic that failed
        self.axis = axis  # the axis of the input whose history explains the fault
        self.remedies = remedies  # other settings for this layer that are worth a try
        self.shortfall = shortfall  # above 0 where the input is too small, below 0 too large
