"""The programs whose options take credentials under other names, and a quick test for whether to search at all."""

import re

_WHOLE, _AFTER_USER = r"[\0=]?(?P<value>.+)", r"[\0=]?[^:%]*[:%](?P<value>.+)"
_OPTIONS = {
    r"(mysql|mariadb)[\w-]*|7z[ar]?|(un)?rar": r"-p(?P<value>[^\0]+)",
    r"sshpass|mongo(sh|dump|restore|import|export|stat|top)?|login|cqlsh": rf"-p(?!ort\b){_WHOLE}",
    r"(redis|valkey)-(cli|benchmark)": r"(-a|(?i:auth))\0(?P<value>.+)",
    r"ldap[a-z]+": r"-w\0(?P<value>.+)",
    r"sqlcmd|bcp|ipmitool|(un)?zip|mosquitto_[ps]ub": r"-P\0(?P<value>.+)",
    r"openssl": r"-[kK]\0(?P<value>.+)",
    r"curl|smbclient|rpcclient": rf"(-[fkLsSvi]*[uU]|--(proxy-)?user(?=[\0=]))(?![^\0]+\0){_AFTER_USER}",
    r"https?|ab": rf"-[aAP](?=\0){_AFTER_USER}",
    r"sqlplus|rman|(exp|imp)dp": r"\w+/(?P<value>[^@\0]+)(@[^\0]*)?",
}
"""By program. Each is matched against an argument, and then against it, a NUL and the next."""
_PROGRAM = re.compile(rf"""\b(?:{"|".join(_OPTIONS)})(?![^\s'"])""")
_HINTS = ("pass", "pw", "secret", "token", "key", "auth", "cred", "cookie", "bearer", "jwt", "sig=", "identified", "@")


def may_hold_one(text: str) -> bool:
    """This check spares most commands the search, and most runs of pex the time to compile its patterns."""
    lowered = text.lower()
    return any(hint in lowered for hint in _HINTS) or bool(_PROGRAM.search(text))


def option_of(program: str) -> str:
    """The pattern of its option that takes a credential. Empty if it has none."""
    if not _PROGRAM.fullmatch(program):
        return ""
    return next(option for name, option in _OPTIONS.items() if re.fullmatch(name, program))
