"""Which options, variables, headers and parameters hold a credential, going by their names.

The patterns are left for `re` to compile on first use. Most commands need none of them, and a launch would wait.
"""

import re

_WORD = r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+"
_SURE = (
    r".*(password|passwd|passphrase|passcode|secret|token|authorization)s?"
    r"|(api|access|secret|private|auth|app|license|master|account|encryption|signing|session)keys?"
    r"|(require|store|key|ssh|db|pg|user|admin|root|proxy|smtp|ftp|http|srcstore|deststore)(pass|pwds?|pws?)|masterauth"
)
"""Anywhere in a name, alone or with the word before it."""
_LIKELY = r"keys?|pass(in|out)?|pwd?|pwds|auths?|credentials?|creds|cookies?|bearers?|jwts?|sigs?"
"""At the end of a name. These words have other meanings too."""
_OF_VALUE = (
    r"value|data|string|hex|base|b|raw|plain|live|test|prod|production|dev|development|stage|staging|sandbox|qa|uat|ci"
    r"|old|new|current|previous|next|primary|secondary|backup|admin|ro|rw|v"
)
"""A later word that only tells the credential's form, or which of several it is, as in STRIPE_KEY_LIVE."""
_ABOUT_IT = (
    r"files?|filename|path|dir|directory|fd|stdin|env|var|command|cmd|helper|prompt|name|ur[il]|endpoint|type|format"
    r"|len|length|size|bits|bytes|count|limit|budget|ttl|timeout|lifetime|expir\w+|age|policy|mode|method|algorithm"
    r"|encryption|provider|backend|store|manager|cache|header|field|column|pattern|prefix|enabled|required|rate"
)
"""A later word by which a name is that of a file, a setting or a source of the credential, as in --password-file."""
_OTHER_MEANING = (
    r"(sort|order|group|by|primary|foreign|unique|partition|shard|row|join|index|cache|routing|object|public|pub|hot"
    r"|map|hash|range|tag|label|config|idempotency) keys?"
    r"|(eos|bos|pad|unk|sep|cls|mask|stop|special|start|end|max|per) tokens?"
    r"|(first|second|single|multi|one|two|render|by|must|low|high) pass"
)
_SWITCH = r"no|ask|prompt|use|skip|show|print|enable|disable|allow|ignore|without|generate|rotate|reset"
_NO_SECRET = r"(?i:true|false|yes|no|on|off|none|null)?|\$([A-Z_][A-Z_\d]*)?|\$\{\w+\}"
_NO_SECRET_IF_LIKELY = (
    r"\d\d?([.,]\d\d?)*[a-z]?|[\w./~-]+\.(pem|key|crt|pub|p12|json|txt)|trust|peer|md5|scram-sha-256|basic|digest"
)
"""A number of a pass or of a column, a key's file, or a method of authentication."""
_COUNT = r"-?\d[\d_,]{0,8}(\.\d+)?([kKmMbB]|e\d+)?"
_FIELD_NAMES = r"([A-Za-z_.-]++\d{0,2}+(,|$))+"


def is_credential(name: str, value: str) -> bool:
    if re.fullmatch(_NO_SECRET, value) or (name == "PWD" and value.startswith("/")):
        return False
    words = _words(name)
    pairs = list(zip(["", *words], words, strict=False))
    for position, (before, word) in enumerate(pairs):
        later = words[position + 1 :]
        if re.fullmatch(_OTHER_MEANING, f"{before} {word}") or any(re.fullmatch(_ABOUT_IT, each) for each in later):
            continue
        if word.endswith("tokens") and (re.fullmatch(_COUNT, value) or re.fullmatch(_NO_SECRET_IF_LIKELY, value)):
            continue
        if re.fullmatch(_SURE, word) or (word in ("key", "keys") and re.fullmatch(_SURE, before + word)):
            return True
        if word == "keys" and re.fullmatch(_FIELD_NAMES, value):
            continue
        if re.fullmatch(_LIKELY, word) and all(re.fullmatch(_OF_VALUE, each) for each in later):
            return not re.fullmatch(_NO_SECRET_IF_LIKELY, value)
    return False


def is_switch(option: str) -> bool:
    """Whether it takes no value, like --no-password, so that the next argument is not its own."""
    return any(re.fullmatch(_SWITCH, each) for each in _words(option)[:1])


def _words(name: str) -> list[str]:
    """A name may have any spelling: --api-key, API_KEY, apiKey, or Java's -Dapi.key."""
    return [word.lower() for word in re.findall(_WORD, name.removeprefix("-D"))]
