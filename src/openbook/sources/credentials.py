"""Tells a file of credentials from a document about them: by its name, or by how it starts."""

import re

KEY_FILE = "a key or password file"
_KEY_SUFFIXES = "pem key p8 p12 pfx jks keystore keytab kdbx ppk gpg ovpn env tfstate tfvars kubeconfig htpasswd"
KEY_SUFFIXES = _KEY_SUFFIXES.split()

# Nearly every name fails this one search, and a sync pays no more for it.
_HINT = re.compile(rf"secret|cred|passw|key|token|kubeconfig|id_|\.(?:{'|'.join(KEY_SUFFIXES)})")
_VARIANT = r"bak|bk|backup|old|orig|new|saved?|swp|te?mp|copy|local|dev|development|test|staging|prod|production|v?\d+"
_TRAILING_VARIANTS = re.compile(rf"(?:[ ._(-]++(?:{_VARIANT})\d*+\)?)*+[~#]*$")
_OWNERS = (
    "my our all user admin root master team company work personal app api client access auth account login private "
    "secret server db database mysql postgres ftp smtp mail email wifi vpn ssh aws azure gcp google github "
    "chrome export"
)
_NOUN = (
    r"credentials?|creds|secrets?|passwords?|passwd"
    r"|(?:api|access|private|secret|root) ?keys?|(?:api|access|auth) ?token"
)
_QUALIFIER = rf"(?:{_VARIANT}|{'|'.join(_OWNERS.split())})"
# "trade secrets" and "choosing passwords" are subjects, so in a format for prose every word must be a telling one.
_ONLY_TELLING_WORDS = re.compile(rf"(?:{_QUALIFIER} )*(?:{_NOUN})(?: {_QUALIFIER})*")
_ENDS_AS_A_LIST = re.compile(
    rf"(?:.* )?(?:credentials|creds|passwords|(?:api|access|root) ?keys?)|(?:{_QUALIFIER} )*secrets"
)
_ENDS_AS_SETTINGS = re.compile(r"(?:.* )?(?:secrets?|(?:private|secret|service ?account) ?key)|token|client secret .*")
_SETTINGS = ("json", "yaml", "yml", "toml", "ini", "cfg", "conf", "config", "properties", "xml")
_TABLES = ("csv", "tsv", "xlsx", "xls", "ods")
_PLAIN = ("txt", "text", "")
_TOOLS_OWN = re.compile(r"id_(?:rsa|dsa|ecdsa|ed25519)[\w-]*|(?:.*[._-])?kubeconfig(?:[._-].*)?")

_START = re.compile(
    rb"PuTTY-User-Key-File-\d"
    rb'|\{[^{]*"type": *"service_account"[^{]*"private_key"'  # Google Cloud
    rb'|\{(?=[^{]*"(?:client_secret|clientSecret)")[^{]*"(?:refresh_token|tenantId)"'  # Google Cloud and Azure
    rb'|(?i:[\w ",]*access key id"?,"?secret access key)|AWSAccessKeyId=|\[[\w -]+\]\s+aws_(?:secret_)?access_key'
    rb'|(?i:(?=(?:[\w "]*,)*"?(?:url|login_uri)"?,)(?:[\w "]*,)+"?(?:login_)?password"?[,\r\n])'  # A password manager
    rb"|apiVersion: v1\s+clusters:"  # Kubernetes
)


def is_named_as_credentials(name: str) -> bool:
    if not _HINT.search(name := name.lower()):
        return False
    stem, dot, suffix = (bare := _without_variants(name)).rpartition(".")
    stem, suffix = (_without_variants(stem), suffix) if dot else (bare, "")
    if suffix not in (*_SETTINGS, *_TABLES, *_PLAIN):
        return suffix in KEY_SUFFIXES
    first, *inner = stem.split(".")
    if inner and inner[-1] in KEY_SUFFIXES:
        return True
    if inner and inner[-1] in _SETTINGS:  # Notepad puts .txt after any name.
        return is_named_as_credentials(stem)
    if _TOOLS_OWN.fullmatch(stem) and (suffix != "txt" or stem.startswith("id_") or stem == "kubeconfig"):
        return True
    subjects = [" ".join(re.findall(r"[^\W_]+", text)) for text in ([stem, first] if suffix in _SETTINGS else [stem])]
    patterns = [_ONLY_TELLING_WORDS] if suffix not in _TABLES else []
    patterns += [_ENDS_AS_A_LIST] if suffix not in _PLAIN else []
    patterns += [_ENDS_AS_SETTINGS] if suffix in _SETTINGS else []
    return any(pattern.fullmatch(subject) for pattern in patterns for subject in subjects)


def starts_as_credentials(start: bytes) -> bool:
    """What a cloud's console or a password manager exports has a name of the user's choice, but a fixed form."""
    return bool(_START.match(start))


def _without_variants(name: str) -> str:
    """What a backup, a second download or an environment adds to a name."""
    return _TRAILING_VARIANTS.sub("", name, count=1).lstrip("#")
