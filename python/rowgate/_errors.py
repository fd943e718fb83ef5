"""The exceptions. Each passes its own arguments on, so that it can be pickled."""

from rowgate._display import printable
from rowgate._results import Result


class Error(Exception):
    """The base of rowgate's exceptions. On its own, it means that a frame could not be read or the program not run."""

    def __str__(self) -> str:
        return "\n".join(map(printable, self._text().split("\n")))

    def _text(self) -> str:
        return super().__str__()


class RuleError(Error):
    """A rule could not be evaluated, so nothing is known about the rows."""

    def __init__(self, rule: str, reason: str) -> None:
        super().__init__(rule, reason)
        self.rule = rule
        self.reason = reason

    def _text(self) -> str:
        return f"{self.rule}: {self.reason}"


class CheckFailed(Error):
    """The rows break a rule. `result` has every verdict."""

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.result = result

    def _text(self) -> str:
        failures = [printable(f"{check.rule} failed: {check.message}") for check in self.result.failures]
        return "\n".join([*failures, *self.result.help])
