"""Makes the jury that the settings describe."""

from kb_adapter.base.errors import QuCoError
from quco.jury.juror import Juror
from quco.jury.jury import Jury
from quco.rag import QuCo
from quco.settings import SETTINGS_FILE, Settings


def jury_for(settings: Settings) -> Jury:
    """Each juror has the other settings, but for those that it names."""
    if not (own := settings.jury):
        raise QuCoError(f"there is no jury: add [jury.jurors.NAME] tables to {SETTINGS_FILE}")
    jurors = []
    for name, changes in own.jurors.items():
        shared = settings.model_dump(exclude_unset=True, exclude={"jury"})
        shared["mode"] = "repair"
        changes = {key.lower().replace("-", "_"): value for key, value in changes.items()}
        if changes.get("base_url", settings.base_url) != settings.base_url:
            shared["api_key"] = ""  # one server's key never goes to another
        if changes.get("kb", settings.kb) != settings.kb:
            shared["kb_auth"] = ""
        kb = changes.get("kb")
        if kb and not any(one in [*settings.kbs] for one in (kb if isinstance(kb, list) else [kb])):
            shared |= {"kbs": {}, "keys": {}}  # its own paths replace the named ones
        try:
            jurors.append(Juror(QuCo(**shared | changes), name))
        except QuCoError as error:
            raise QuCoError(f"the juror '{name}': {error}") from error
    return Jury(jurors, **own.model_dump(exclude={"name", "jurors"}))
