"""Gives schemathesis each kind of credential in turn, and real objects to use them on."""

import base64
import itertools
import json
import os
import re
from collections import defaultdict

import requests
import schemathesis
from schemathesis.core.failures import AcceptedNegativeData, ServerError
from schemathesis.openapi.checks import RejectedPositiveData

API, OPERATOR = os.environ["MUSTER_API"], os.environ["MUSTER_OPERATOR"]
KEY, OPERATOR_KEY = os.environ["MUSTER_KEY"], os.environ["MUSTER_OPERATOR_KEY"]
TENANT, LISTED = os.environ["MUSTER_TENANT"], os.environ["LISTED_SESSION"]
PEER_KEY = "11" * 32
NATS = ["unknown", "none", "stable", "sequential", "random"]
ID, ROOM = re.compile("[0-9a-fA-F]{32}"), re.compile("[0-9]{1,20}")
# Rules between fields decide these requests, so few generated bodies succeed. Every other valid one is
# replaced by the next of these.
BODIES: dict[str, list[dict[str, object]]] = {
    "join": [
        {"client_key": PEER_KEY, "session": LISTED},
        {"client_key": PEER_KEY, "match": {}, "seats": 2},
    ],
    "create_token": [{"tenant": TENANT}, {"user_id": "42"}, {"tenant": TENANT}],
    "create_room_ticket": [{"match": {"mode": "ctf"}}, {"create": {"name": "Den"}}],
    "register_server": [{"max_rooms": 4.0, "modes": ["ctf"]}],
    "revoke_player": [{"user_id": "43"}, {"user_id": "43", "seconds": 5}],
    "revoke_as_operator": [{"tenant": TENANT, "user_id": "43", "seconds": 5.0}],
}
# The 400s that a request may earn although it fits its schema: each is a rule that a schema cannot state.
RULES = [
    # Rules between fields, or between the body and the credential.
    "by exactly one of",
    "with no Authorization header",
    "send either `jwt`",
    "a `reservation` seats one member",
    # The one list of outcomes has `unknown`, which a report may not give.
    "`outcome` must be one of",
    # Text of nothing but white space.
    "not blank",
    # A listing's fields share one size limit, as a filter's conditions do.
    "the filter has",
    "bytes as JSON; the limit is",
    # Only the service can make a cursor, or knows how far the events have got.
    "`cursor` must be the `next`",
    "newest event is",
    # A room's text is limited in bytes, and its id by its value.
    "a room's ",
]

http = requests.Session()
turns: "defaultdict[object, itertools.count[int]]" = defaultdict(itertools.count)


def call(method, url, credential, body=None):
    answer = http.request(
        method, url, json=body, headers={"Authorization": f"Bearer {credential}"}, timeout=30
    )
    assert answer.ok, f"{method} {url}: {answer.text}"
    return answer.json() if answer.content else None


def player():
    return call("POST", f"{API}/v1/tokens", KEY, {})


def session(operation, kind):
    """A session's id and a credential for it. Each request has its own, which it may change or remove."""
    if operation == "get_session":
        return LISTED, credential(kind)
    made = call("POST", f"{API}/v1/sessions", KEY, {"name": "fuzzed", "host_key": PEER_KEY})
    url = f"{API}/v1/sessions/{made['id']}"
    if kind == "player_token":
        successor = player()
        call("PATCH", url, made["lease"], {"successors": [successor["subject"]]})
        call("DELETE", f"{url}/host", made["lease"])
        return made["id"], successor["token"]
    return made["id"], made["lease"] if kind == "lease" else credential(kind)


def credential(kind):
    return (
        player()["token"]
        if kind == "player_token"
        else {"publisher_key": KEY, "operator_key": OPERATOR_KEY}.get(kind)
    )


def open_attempt():
    joined = call("POST", f"{API}/v1/joins", KEY, {"session": LISTED, "client_key": PEER_KEY})
    grant = json.loads(base64.urlsafe_b64decode(joined["grant"].removeprefix("mg1.") + "=="))
    return joined["attempt"], grant["report_token"]


# Opened before any generated join can fill the match.
attempts = itertools.cycle([open_attempt() for _ in range(5)])


def target(operation, path, kind):
    """The real id for a path, if it takes one, and the credential."""
    if "/sessions/{id}" in path:
        return session(operation, kind)
    if "/joins/{id}" in path:
        attempt, report_token = next(attempts)
        if kind == "lease":
            # The listed match's lease stays with its host, so this is another's, and is refused.
            return attempt, session(operation, kind)[1]
        return attempt, report_token if kind == "report_token" else credential(kind)
    if "/servers/{id}" in path:
        server = call("POST", f"{API}/v1/servers", KEY, {})
        return server["id"], server["lease"]
    if "/rooms/{id}" in path:
        return call("POST", f"{API}/v1/rooms/tickets", KEY, {"create": {}})["room"]["id"], credential(kind)
    return None, credential(kind)


@schemathesis.auth(refresh_interval=None, retry_on=[])
class Explicit:
    """Tells schemathesis that the credentials are real, so that it checks that they are needed."""

    def get(self, case, context):
        return "set before the call"

    def set(self, case, data, context):
        pass


@schemathesis.hook
def before_call(context, case, kwargs):
    definition = case.operation.definition.raw
    operation, valid = definition["operationId"], case.meta.generation.mode.is_positive
    kinds = [next(iter(scheme), None) for scheme in definition.get("security") or [{}]]
    turn = next(turns[operation, valid])
    real, token = target(operation, case.path, kinds[turn % len(kinds)])
    if token:
        case.headers["Authorization"] = f"Bearer {token}"

    # The last round of each four keeps its generated id, unless schemathesis has learnt that of the listed
    # match, which later requests need.
    lap, given = turn // len(kinds), str(case.path_parameters.get("id"))
    shape = ROOM if "/rooms/{id}" in case.path else ID
    if real and shape.fullmatch(given) and (lap % 4 != 3 or given.lower() == LISTED):
        case.path_parameters["id"] = real
    if valid and lap % 2 == 0:
        if operation in BODIES:
            case.body = dict(BODIES[operation][next(turns[operation]) % len(BODIES[operation])])
        for name in ("If-Match", "Last-Event-ID"):
            case.headers.pop(name, None)
        for name in ("cursor", "after"):
            case.query.pop(name, None)
        if "tenant" in case.query:
            case.query["tenant"] = TENANT
    # A long poll with nothing to tell would wait its whole time.
    if operation in ("session_events", "server_events") and waits(case.query.get("wait", "")):
        case.query["wait"] = 0


def waits(value):
    try:
        return value == "" or 0 < float(value) <= 55
    except (TypeError, ValueError, OverflowError):
        return value is None or value == []


@schemathesis.hook
def after_call(context, case, response):
    operation = case.operation.definition.raw["operationId"]
    if 200 <= response.status_code < 300 and case.method.upper() == case.operation.method.upper():
        with open("succeeded", "a") as file:
            print(operation, file=file)
        if operation == "begin_drain":
            # A draining service would refuse the sessions that later requests need.
            call("DELETE", f"{OPERATOR}/v1/ops/drain", OPERATOR_KEY)


@schemathesis.hook
def filter_failure(context, failure, case, response):
    """Keeps every failure but those where the API differs on purpose."""
    if isinstance(failure, ServerError):
        # No dedicated server here proves its presence, so none is given a room.
        return "no dedicated server is present" not in response.text
    if isinstance(failure, RejectedPositiveData):
        # A generated `If-Match` is seldom the current revision.
        return response.status_code != 412 and not any(rule in response.json()["detail"] for rule in RULES)
    if isinstance(failure, AcceptedNegativeData):
        return not forgiven(case)
    return True


def forgiven(case):
    """Whether all that is wrong with a request is of a kind that the API lets pass."""
    wrong = [part.value for part, info in case.meta.components.items() if info.mode.is_negative]
    if wrong == ["query"]:
        # An empty parameter counts as absent.
        return "" in case.query.values()
    if wrong == ["body"] and case.operation.definition.raw["operationId"] == "report_outcome":
        # A newer SDK may know more kinds of NAT, and its report must still count.
        return (
            isinstance(case.body, dict)
            and isinstance(case.body.get("nat"), str)
            and case.body["nat"] not in NATS
        )
    return False
