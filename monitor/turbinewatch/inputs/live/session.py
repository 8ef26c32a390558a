"""The daemon's record of a session, in which a broker keeps its filters and queues messages."""

import msgspec

SESSION_SECONDS = 7 * 86400


class Session(msgspec.Struct, kw_only=True):
    """What it takes to carry a session on or to end it. It is saved, so it holds no secret."""

    # Empty for a subscription that lasts only as long as its connection.
    client_id: str = ""
    # Whether the config names the id, so that no other source may take the session over.
    is_named: bool = False
    # These are of the source that used it last.
    broker: str = ""
    topic: str = ""
    username: str = ""
    needs_login: bool = False
    ca_file: str = ""
    # Every filter that the broker may hold.
    filters: list[str] = []
    # Whether the broker has ever confirmed it.
    established: bool = False
    # When it got its present topic or, once no source uses it, when it lost it.
    since: float = 0.0
    retired: bool = False
