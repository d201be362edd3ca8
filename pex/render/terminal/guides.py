"""The lines that draw a tree, kept within a width however deep the tree is."""

from collections.abc import Sequence


def tree_guides(depths: Sequence[int], width: int) -> list[str]:
    """What goes before each row's name, for rows in depth-first order.

    A tree too deep for the width is drawn tighter, with a run of only children in one column, each marked `↳`.
    Where even that is too wide, the guides' left end gives way to the row's depth as a number.
    """
    roomy = 3 * max(depths, default=0) <= width
    branch, corner, trunk, gap = ("├─ ", "└─ ", "│  ", "   ") if roomy else ("├ ", "└ ", "│ ", "  ")
    guides = []
    path: list[tuple[str, bool]] = []  # For each ancestor: what its children's guides start with; whether it has a ↳.
    previous = -1
    for depth, is_last in zip(depths, _last_siblings(depths), strict=True):
        del path[depth:]
        if not path:
            guide, below, arrow = "", "", False
        else:
            start, parent_has_arrow = path[-1]
            arrow = not roomy and is_last and depth > previous
            if arrow and parent_has_arrow:
                start = start[: -len(gap)]
            guide = start + ("↳ " if arrow else corner if is_last else branch)
            below = start + (gap if is_last else trunk)
        if len(guide) > width:
            number = f"[{depth}] "
            guide = number + guide[-max(2, (width - len(number)) // 2 * 2) :]
        guides.append(guide)
        path.append((below[-(width // 2 * 2 + 4) :], arrow))
        previous = depth
    return guides


def _last_siblings(depths: Sequence[int]) -> list[bool]:
    flags = []
    later: list[int] = []  # The depths at which a sibling is still to come.
    for depth in reversed(depths):
        while later and later[-1] > depth:
            later.pop()
        is_last = not later or later[-1] != depth
        flags.append(is_last)
        if is_last:
            later.append(depth)
    return flags[::-1]
