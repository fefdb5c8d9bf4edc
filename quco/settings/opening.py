"""Opens the knowledge bases that the settings name."""

from functools import partial
from pathlib import Path
from typing import cast

from kb_adapter import KnowledgeBase, open_kb
from kb_adapter.base.errors import QuCoError
from kb_adapter.cluster.search import Cluster
from kb_adapter.search.combined import CombinedKb, Member
from kb_adapter.search.link_templates import Template
from quco.settings import Settings
from quco.settings.tables import secret_in


def open_members(settings: Settings) -> list[Member]:

    members, places = [], settings.kb_places
    for name, place in places.items():
        is_named, is_index = name in settings.kbs, "://" in place.path
        auth = settings.kb_auth.get_secret_value() if settings.kb_auth and not is_named else None
        # What an index cannot do is meant for the folders beside it.
        local = (
            ()
            if is_index and len(places) > 1
            else ("as_of", "retriever", "embedding_model", "reranker")
        )
        options = settings.model_dump(include={*local, "authority"})
        options |= {"retriever": place.retriever} if place.retriever else {}
        auth = secret_in(place.auth_env, f"[kbs.{name}]") if place.auth_env else auth
        kb = open_kb(place.path, auth=auth, ca=place.ca, fields=place.fields, **options)
        url = Template(place.url) if place.url else None
        if url and isinstance(kb, Cluster):
            kb.cited = partial(url.for_hit, kb.connection.url, place.root or ".")
        members.append(Member(kb, name if is_named else "", url, Path(place.path).name))
    return members


def open_combined(settings: Settings) -> KnowledgeBase | Cluster | CombinedKb:

    if not (members := open_members(settings)):
        raise QuCoError("name a knowledge base with --kb")
    return CombinedKb(members) if members[1:] else cast("KnowledgeBase | Cluster", members[0].kb)
