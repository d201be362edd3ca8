"""A finished plan for patching one object, or the refusal to make one."""

from dataclasses import dataclass, field

from pex.abi.plan import PLAN_VERSION, PlanHeader, Refusal


@dataclass(frozen=True)
class Plan:
    image: bytes
    """The bytes that the agent reads."""
    build_id: str = ""
    patched: int = 0
    skipped: list[tuple[str, int, str]] = field(default_factory=list)
    """Each function's name, address and reason."""
    debug_files: list[str] = field(default_factory=list)
    """Where a debug file was looked for. If one appears or changes there, the plan is made again."""


def refusal(sentence: str, *, whole_job: bool = False) -> Plan:
    """A plan that only gives the job a note for the report."""
    text = (sentence + " A *PROFILE definition can sample it." * whole_job).encode("utf-8", "surrogateescape") + b"\0"
    kind = Refusal.REFUSE_JOB if whole_job else Refusal.REFUSE_OBJECT
    return Plan(bytes(PlanHeader(PLAN_VERSION, kind, text_size=len(text))) + text)
