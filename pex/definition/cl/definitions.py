"""ADDPEXDFN, CHGPEXDFN and RMVPEXDFN, and the filter commands: their parameters become a definition's settings."""

from pex.definition.cl import entries
from pex.definition.cl.actions import AddDefinition, AddFilter, ChangeDefinition, Member, Remove
from pex.definition.cl.statement import Parameter, Signature, Statement
from pex.definition.model import EVENT_KEYS, KEYS, KEYWORDS, PROFILE, Key, keyword_of
from pex.definition.spelling import is_special, listed, special
from pex.definition.validation import from_settings, mistake_in

_IBM_ONLY_EVENTS = ("OSEVT", "JOBEVT", "SAREVT", "DSKSVREVT", "EXPCCHEVT", "FILSVREVT", "APPEVT", "PASEEVT")
DEFINITION = Signature(
    ("DFN",),
    tuple(keyword.upper() for keyword in (*KEYS, *KEYWORDS)),
    {
        "MCHINST": "Linux has no MI instructions",
        "LSTALLJOB": "a collection lists the jobs that it took",
        "ADDTHDOPT": "a session takes both running and new threads",
        "LEVEL": "pex has no service level",
        **dict.fromkeys(_IBM_ONLY_EVENTS, "these events exist only on IBM i"),
    },
)
FILTER = Signature(("FTR",), ("PGMTRG", "TEXT"))


def add_definition(statement: Statement) -> AddDefinition:
    name = statement.required("DFN").name()
    for parameter in statement.parameters.values():
        if parameter.is_word("*SAME"):
            raise parameter.error("a new definition has nothing to keep the *SAME. Give a value, or use CHGPEXDFN.")
    settings = _settings(statement, is_new=True)
    locations = {keyword_of(keyword): str(parameter.location) for keyword, parameter in statement.parameters.items()}
    spelled = {keyword.upper(): value for keyword, value in settings.items()}
    from_settings(spelled, default_name=name, locate=lambda keyword: locations[keyword.lower()])
    return AddDefinition(name, settings)


def change_definition(statement: Statement) -> ChangeDefinition:
    """Each value is checked alone. Conflicts with the definition's other keys are found when the command runs."""
    return ChangeDefinition(statement.required("DFN").name(), _settings(statement, is_new=False))


def remove_definitions(statement: Statement) -> Remove:
    return Remove("definition", Member(statement.required("DFN").generic_name()))


def add_filter(statement: Statement) -> AddFilter:
    name = statement.required("FTR").name()
    settings = {"trigger": _checked(statement, statement.required("PGMTRG"), KEYS["trigger"])}
    if text := statement.get("TEXT"):
        settings["text"] = _checked(statement, text, KEYS["text"])
    return AddFilter(name, settings)


def remove_filters(statement: Statement) -> Remove:
    return Remove("filter", Member(statement.required("FTR").generic_name()))


def _settings(statement: Statement, *, is_new: bool) -> dict[str, object]:
    settings: dict[str, object] = {}
    type_ = _word(statement, "TYPE", "*STATS" if is_new else None)
    has_panes = type_ in (PROFILE, None) and _word(statement, "PRFTYPE", "*PGM") != "*JOB"
    for parameter in statement.parameters.values():
        key = KEYS[keyword_of(parameter.keyword)]
        if key.keyword == "dfn" or parameter.is_word("*SAME"):
            continue
        if key.keyword in settings:
            raise parameter.error("TASK and TASKS are the same parameter. Keep one.")
        if type_ and type_ not in key.types:
            raise parameter.error(f"a {type_} definition has no use for it. Remove it, or use {listed(key.types)}.")
        settings[key.keyword] = _checked(statement, parameter, key, has_panes=has_panes)
    return settings


def _word(statement: Statement, keyword: str, default: str | None) -> str | None:
    if (parameter := statement.get(keyword, "*SAME")) is None:
        return default
    return special(str(_checked(statement, parameter, KEYS[keyword.lower()])))


def _checked(statement: Statement, parameter: Parameter, key: Key, *, has_panes: bool = False) -> object:
    given = _setting(statement, parameter, key, has_panes)
    if mistake := mistake_in(key, given):
        raise parameter.error(mistake)
    return given


def _setting(statement: Statement, parameter: Parameter, key: Key, has_panes: bool) -> object:
    """The parameter's value as a TOML file would have it."""
    if not parameter.items:
        raise parameter.error("the parentheses are empty. Give a value, or leave the parameter out.")
    match key.keyword:
        case "job":
            return [entries.job(statement, entry) for entry in parameter.entries()]
        case "pgm":
            return [entries.program(statement, entry, has_panes=has_panes) for entry in parameter.entries()]
        case "requests" if parameter.is_word("*YES", "*NO"):
            return parameter.value.text
        case "requests":
            return [entries.program(statement, entry, has_panes=False) for entry in parameter.entries()]
        case "trigger":
            return entries.trigger(statement, parameter)
        case "text" if parameter.is_word("*BLANK"):
            return ""
        case "interval" if is_special(parameter.value.text, "*NONE"):
            return key.default
    if key in EVENT_KEYS:
        return [entries.event(statement, entry) for entry in parameter.entries()]
    if key.takes_list:
        return [entry.value.text for entry in parameter.entries()]
    text = parameter.value.text
    return text.replace(",", ".") if key.annotation in (int, float) else text
