"""The forms that a key's value can take. Each reads what a person wrote, and writes it back in one spelling."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from pex.definition.spelling import is_special, listed, shown, special, suggestion
from pex.library import checked_name
from pex.model.errors import PexError

MAX_ENTRIES = 1000


class Refusal(Exception):
    """A value that a key cannot take. The message says what it can."""

    def __init__(self, given: object, advice: str) -> None:
        super().__init__(f"{shown(given)} is not allowed. {advice}")


class Form(ABC):
    allowed: str
    """Completes the sentence "Use ..."."""
    takes_list = False

    @abstractmethod
    def read(self, given: object) -> object:
        """The value for the model, which goes on to check its range. Raises Refusal."""

    def write(self, value: Any) -> object:
        return value

    def refusal(self, given: object, hint: str = "") -> Refusal:
        return Refusal(given, f"Use {self.allowed}.{hint}")


def entries(given: object) -> list[object]:
    """A single value stands for a list of one."""
    if not isinstance(given, list):
        return [given]
    if len(given) > MAX_ENTRIES:
        raise Refusal(given, f"It has {len(given)} entries. Use at most {MAX_ENTRIES}.")
    return given


class Name(Form):
    allowed = "a name of up to 64 letters, digits and _ $ # @ . -, with no . or - first"

    def read(self, given: object) -> str:
        if isinstance(given, bool) or not isinstance(given, str | int):
            raise self.refusal(given)
        try:
            return checked_name(str(given).strip())
        except (PexError, ValueError):
            raise self.refusal(given) from None


class Text(Form):
    def __init__(self, limit: int) -> None:
        self.allowed = f"text in quotes, of up to {limit} characters"

    def read(self, given: object) -> str:
        if not isinstance(given, str):
            raise self.refusal(given)
        return str(given)


class Choice(Form):
    """One of a few special values, each of which stands for a value of the model."""

    def __init__(self, meanings: Mapping[str, object]) -> None:
        self.meanings = meanings
        self.allowed = listed(meanings)

    def read(self, given: object) -> object:
        if not isinstance(given, str):
            raise self.refusal(given)
        if special(given) not in self.meanings:
            raise self.refusal(given, suggestion(given, self.meanings))
        return self.meanings[special(given)]

    def write(self, value: object) -> str:
        return next(word for word, meaning in self.meanings.items() if meaning == value)


class Switch(Form):
    """On or off. Some keys spell it as IBM does and some as TOML does, so all of them read both."""

    ON = ("*YES", "*Y", "*TRUE", "*ON", "*1")
    OFF = ("*NO", "*N", "*FALSE", "*OFF", "*0")

    def __init__(self, *, starred: bool) -> None:
        self.starred = starred
        self.words = ("*YES", "*NO") if starred else ("true", "false")
        self.allowed = listed(self.words)

    def read(self, given: object) -> bool:
        if given in (True, False):
            return bool(given)
        if is_special(given, *self.ON):
            return True
        if is_special(given, *self.OFF):
            return False
        raise self.refusal(given, suggestion(given, self.words) if isinstance(given, str) else "")

    def write(self, value: bool) -> object:
        return self.words[not value] if self.starred else value


class Number(Form):
    def __init__(self, allowed: str, *, whole: bool) -> None:
        self.allowed = allowed
        self.whole = whole

    def read(self, given: object) -> float:
        if isinstance(given, bool) or not isinstance(given, int | float | str):
            raise self.refusal(given)
        if self.whole and isinstance(given, str) and re.fullmatch(r"\s*\d{1,3}\.\d{3}\s*", given):
            raise self.refusal(given, " Leave out the point: it may or may not mark thousands.")
        try:
            number = float(given)
        except (ValueError, OverflowError):
            raise self.refusal(given, " Write the number alone, with no unit and no comma.") from None
        if self.whole and not number.is_integer():
            raise self.refusal(given)
        return int(number) if self.whole else number

    def write(self, value: float) -> float:
        return int(value) if value == int(value) else value


class Choices(Form):
    """Any of a few special values. They hold no blanks or commas, so one string may list several."""

    takes_list = True

    def __init__(self, meanings: Mapping[str, str]) -> None:
        self.meanings = meanings
        self.allowed = "one or more of " + listed(meanings, "and")

    def read(self, given: object) -> tuple[str, ...]:
        if not (words := self.words(given)):
            raise self.refusal(given)
        return self.chosen(words)

    def write(self, value: tuple[str, ...]) -> object:
        return [word for word, meaning in self.meanings.items() if meaning in value]

    def words(self, given: object) -> list[str]:
        words: list[str] = []
        for entry in entries(given):
            if not isinstance(entry, str):
                raise self.refusal(entry)
            words += entry.replace(",", " ").split()
        return words

    def chosen(self, words: Sequence[str]) -> tuple[str, ...]:
        """In the order of `meanings`, so that equal choices compare equal."""
        chosen = set(map(self.meaning, words))
        return tuple(meaning for meaning in self.meanings.values() if meaning in chosen)

    def meaning(self, word: str) -> str:
        if special(word) not in self.meanings:
            raise self.refusal(word, suggestion(word, self.meanings))
        return self.meanings[special(word)]


class Events(Choices):
    SYNONYMS: Mapping[str, str] = {"*SAMPLE": "sample", "*ALLOCATE": "alloc", "*RESIZE": "alloc"}

    def __init__(self, events: tuple[str, ...]) -> None:
        super().__init__({"*PMCO" if event == "sample" else special(event): event for event in events})
        self.events = events
        self.allowed = f"*NONE, *ALL or {'any of ' * (len(events) > 1)}{listed(self.meanings, 'and')}"

    def read(self, given: object) -> tuple[str, ...]:
        words = self.words(given)
        if all(is_special(word, "*NONE") for word in words):
            return ()
        if any(is_special(word, "*NONE") for word in words):
            raise self.refusal(given, " *NONE stands alone.")
        named = [word for word in words if not is_special(word, "*ALL")]
        chosen = self.chosen(named)
        return chosen if named == words else self.events

    def write(self, value: tuple[str, ...]) -> object:
        if not value:
            return "*NONE"
        return "*ALL" if value == self.events else super().write(value)

    def meaning(self, word: str) -> str:
        for event in (self.meanings.get(special(word)), self.SYNONYMS.get(special(word))):
            if event in self.events:
                return event
        raise self.refusal(word, suggestion(word, ["*NONE", "*ALL", *self.meanings]))
