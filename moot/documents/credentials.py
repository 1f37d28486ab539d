"""Tells the files in a folder that hold secrets, by name and by content."""

import re

_NAMES = re.compile(
    r"""
    (?:.*\.)?env(?:rc)? | \.env[._-].* | \.dev\.vars | \.flaskenv
    | .*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|gpg|ovpn|keytab|secrets?)
    | .*\.tf(?:state|vars)(?:\..*)?
    | id_(?:rsa|dsa|ecdsa|ed25519)(?:[_-]\w+)?
    | [._]netrc | \.(?:npmrc|pypirc|pgpass|htpasswd|git-credentials|dockercfg|s3cfg|boto)
    | \.my\.cnf | \.vault-token | kubeconfig | \.\w+_history
    | \.(?:ssh|aws|azure|gnupg|kube|docker)
    | (?:.*[._-])?(?:secrets?|credentials?)(?:[._-].*)?\.(?:json|ya?ml|toml|ini|cfg|txt|csv|xml)
    | \.?(?:secrets?|credentials)
    | (?:service[_-]?account.*|token)\.json | (?:.*[._-])?(?:api[_-]?keys?|passwords?|token)\.txt
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_TEMPLATES = (".example", ".sample", ".template", ".dist")
# Each starts with fixed text, which keeps the search fast.
_KEYS = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        r"PRIVATE KEY(?: BLOCK)?-----[\s\S]{0,200}?[A-Za-z0-9+/]{40}",
        r"PuTTY-User-Key-File-\d: ",
        r"AKIA(?<!\wAKIA)[A-Z2-7]{16}\b(?<!EXAMPLE)",
        r"AIza(?<!\wAIza)[\w-]{35}(?![\w-])",
        r"gh[pousr]_[A-Za-z0-9]{36}\b",
        r"github_pat_\w{60}",
        r"glpat-[\w-]{20}",
        r"hf_[A-Za-z]{34}\b",
        r"lsv2_[a-z]{2}_[0-9a-f]{32}",
        r"sk-(?<![\w-]sk-)(?:(?:ant|proj|svcacct|or)-[\w-]{60}|[A-Za-z0-9]{32})",
        r"sk_live_[A-Za-z0-9]{24}",
        r"xox[abprs]-\d{8,14}-[\w-]{20}",
    )
]


def is_secret_name(name: str) -> bool:
    """Whether a file or folder of this name usually holds secrets."""
    return bool(_NAMES.fullmatch(name)) and not name.lower().endswith(_TEMPLATES)


def holds_key(text: str) -> bool:
    """Whether `text` has a private key in it, or a token of a well-known shape."""
    return any(key.search(text) for key in _KEYS)
