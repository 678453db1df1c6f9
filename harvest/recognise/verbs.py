"""The words by which links say what they do. All are in lower case and without accents, as `words_of` gives them."""

import re
import unicodedata

_WORD = re.compile(r"[^\W\d_]+|\d+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_ACCENT = re.compile("[\u0300-\u036f]")


def words_of(text: str) -> list[str]:
    text = _CAMEL_HUMP.sub(" ", text).lower()
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    return _WORD.findall(text)


def _vocabulary(text: str) -> frozenset[str]:
    return frozenset(words_of(text))


# Orders wherever they open or close a short name
_DESTRUCTIVE = _vocabulary("""
    delete del remove destroy erase purge wipe trash discard truncate revoke revert rollback undo undelete uninstall
    unsubscribe unpublish unwatch unfollow unlink unlock unblock deactivate disable terminate toggle impersonate
    löschen loeschen entfernen supprimer effacer retirer eliminar borrar elimina cancella rimuovi excluir apagar remover
    verwijderen verwijder usuń smazat radera slett poista удалить видалити
""")
# Orders as a whole name, at the start of one, or beside an id
CHANGING = _vocabulary("""
    edit add save update rename move merge restore reset clear empty flush drop kill cancel close reopen resolve approve
    reject accept decline confirm publish enable activate subscribe upvote downvote mark dismiss ban suspend promote
    demote assign restart reboot shutdown rebuild regenerate retry rerun resend send submit leave protect unprotect
    unpin unstar unlike unarchive set bearbeiten speichern modifier editar modifica bewerken
""")
# Orders at the end of a path
CREATING = _vocabulary("new create")
# Nouns too, so orders only beside an id or as the value of a parameter such as `action`
AMBIGUOUS = _vocabulary("""
    archive block lock watch follow like star vote flag pin hide join start stop run execute sync install upgrade create
    copy duplicate clone complete done finish pay buy checkout switch transfer rm
""")

LOGOUT = re.compile(
    r"(?:log|sign) ?(?:me )?(?:out|off)\b|\b(?:log|sign)(?:out|off)|\b(?:(?:end|close|kill) ?session|^disconnect"
    r"|abmeld(?:en|ung)|ausloggen|deconne(?:xion|cter)|cerrar ?sesion|salir|sair|esci|disconnetti|uitloggen|afmelden"
    r"|wyloguj|odhlasit|logga ut|logg ut|log ud|выити|выход)\b|ログアウト|退出|注销|登出|로그아웃"
)
# Languages that set no spaces between words
UNSPACED = re.compile("削除|删除|刪除|移除|삭제")

_COMPOUND = re.compile(r"(?:delete|remove|destroy|purge|unsubscribe)(?!rs$)[a-z]{2,}|[a-z]{3,}(?:delete|remove)")


def is_destructive(word: str) -> bool:
    return word in _DESTRUCTIVE or bool(_COMPOUND.fullmatch(word))


def is_verb(word: str) -> bool:
    return word in CHANGING or word in AMBIGUOUS or is_destructive(word) or word.startswith("mark")
